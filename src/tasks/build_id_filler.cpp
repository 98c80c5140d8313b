#include "tasks/build_id_filler.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "format/record.h"
#include "tasks/describe_tasks.h"

namespace collect::tasks {
namespace {

/// In a MMAP2 record, after the header, pid, tid, address, length and file offset: the id's length,
/// three reserved bytes, and the id.
constexpr std::size_t kIdLengthOffset = 40;
constexpr std::size_t kIdOffset = kIdLengthOffset + 4;
/// Bounds the cache on a machine that keeps building new programs.
constexpr std::size_t kMostKnownFiles = 4096;

void put_build_id(std::byte* record, std::string_view id) {
  id = id.substr(0, format::kMaxBuildIdBytes);
  std::fill(record + kIdLengthOffset, record + kIdOffset + format::kMaxBuildIdBytes, std::byte{});
  record[kIdLengthOffset] = static_cast<std::byte>(id.size());
  std::memcpy(record + kIdOffset, id.data(), id.size());
  auto header = format::load<perf_event_header>(record);
  header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
  format::store(record, header);
}

}  // namespace

void BuildIdFiller::fill(std::span<std::byte> records) {
  format::for_each_record(records, [&](format::Bytes record) {
    const perf_event_header header = format::header_of(record);
    if (header.type != PERF_RECORD_MMAP2 || (header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) return;
    const auto decoded = format::decode_process_record(record);
    const auto* mmap = decoded ? std::get_if<format::Mmap>(&*decoded) : nullptr;
    if (mmap == nullptr || mmap->inode == 0) return;
    const std::string& id = build_id_of(*mmap);
    if (!id.empty()) put_build_id(records.data() + (record.data() - records.data()), id);
  });
}

const std::string& BuildIdFiller::build_id_of(const format::Mmap& mmap) {
  if (files_.size() >= kMostKnownFiles) files_.clear();
  const auto [entry, is_new] = files_.try_emplace({mmap.major, mmap.minor, mmap.inode, mmap.path});
  KnownFile& known = entry->second;
  // A file that has been deleted, or is in another mount namespace, keeps the id that it had.
  std::int64_t changed_ns = known.changed_ns;
  struct stat file {};
  if (::stat(mmap.path.c_str(), &file) == 0 && file.st_ino == mmap.inode) {
    changed_ns = std::int64_t{file.st_ctim.tv_sec} * 1'000'000'000 + file.st_ctim.tv_nsec;
  }
  if (is_new || changed_ns != known.changed_ns) known = {find_build_id(mmap), changed_ns};
  return known.build_id;
}

}  // namespace collect::tasks
