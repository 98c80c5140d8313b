#include "symbols/jit_dump.h"

#include <sys/stat.h>

#include <utility>

#include "format/decoder.h"
#include "symbols/elf_image.h"
#include "symbols/unwind_rules.h"

namespace collect::symbols {
namespace {

enum JitRecordKind : std::uint32_t { kCodeLoad = 0, kCodeMove = 1, kCodeUnwindingInfo = 4 };

constexpr std::size_t kJitHeaderBytes = 40;
constexpr std::size_t kJitRecordHeaderBytes = 16;
/// Enough for a record's fields and name. The machine code that follows them is not needed.
constexpr std::size_t kMostReadOfJitRecord = 16384;

}  // namespace

JitDump::JitDump(os::Fd file) : file_(std::move(file)) { read_more(); }

format::Bytes JitDump::read(std::uint64_t offset, std::size_t size) {
  if (offset < window_start_ || offset + size > window_start_ + window_.size()) {
    window_.resize(4 * kMostReadOfJitRecord);
    const ssize_t got = ::pread(fd(), window_.data(), window_.size(), static_cast<off_t>(offset));
    window_.resize(got > 0 ? static_cast<std::size_t>(got) : 0);
    window_start_ = offset;
  }
  const format::Bytes rest = format::Bytes(window_).subspan(offset - window_start_);
  return rest.first(std::min(size, rest.size()));
}

bool JitDump::read_header() {
  constexpr std::uint32_t kMagic = 0x4a695444;
  constexpr std::uint64_t kArchTimestampFlag = 1;
  format::Decoder header(read(0, kJitHeaderBytes));
  const std::uint32_t magic = header.u32();
  header.u32();  // The version.
  const std::uint32_t size = header.u32();
  machine_ = header.u32();
  header.bytes(16);  // Padding, the pid and the time.
  monotonic_ = (header.u64() & kArchTimestampFlag) == 0;
  if (header.overrun()) return false;
  damaged_ = magic != kMagic || size < kJitHeaderBytes;
  offset_ = size;
  return true;
}

void JitDump::read_more() {
  struct stat status {};
  if (::fstat(fd(), &status) != 0 || (offset_ == 0 && !read_header())) return;
  while (!damaged_) {
    format::Decoder header(read(offset_, kJitRecordHeaderBytes));
    const std::uint32_t kind = header.u32();
    const std::uint32_t size = header.u32();
    const std::uint64_t time = header.u64();
    // The runtime may be in the middle of writing the record.
    if (header.overrun() || std::cmp_greater(offset_ + size, status.st_size)) return;
    damaged_ = size < kJitRecordHeaderBytes;
    if (damaged_) return;
    take(kind, time,
         read(offset_ + kJitRecordHeaderBytes,
              std::min(size - kJitRecordHeaderBytes, kMostReadOfJitRecord)));
    offset_ += size;
  }
}

void JitDump::take(std::uint32_t kind, std::uint64_t time, format::Bytes body) {
  format::Decoder fields(body);
  if (kind == kCodeUnwindingInfo) {
    const std::uint64_t all = fields.u64();
    const std::uint64_t search_table = fields.u64();
    fields.u64();  // How much of it is mapped.
    const format::Bytes frames = fields.bytes(all - search_table);
    next_frames_ = format::as_text(frames);
  }
  if (kind != kCodeLoad && kind != kCodeMove) return;
  fields.bytes(16);  // The pid, the tid, and the address again.
  Code code{.id = static_cast<std::uint32_t>(log_.size()), .time = time, .name = {}, .frames = {}};
  if (kind == kCodeMove) code.moved_from = fields.u64();
  code.start = fields.u64();
  code.size = fields.u64();
  const Code*& latest = by_index_[fields.u64()];
  if (kind == kCodeLoad) {
    code.name = fields.text();
    code.frames = std::exchange(next_frames_, {});
  } else if (latest != nullptr) {
    code.name = latest->name;
    code.frames = latest->frames;
  }
  if (fields.overrun() || code.name.empty() || code.start + code.size <= code.start) return;
  latest = &log_.emplace_back(std::move(code));
  pending_.emplace(time, latest);
}

void JitDump::place(const Code& code, bool vacate) {
  if (vacate && code.moved_from) by_address_.erase(*code.moved_from);
  auto old = by_address_.upper_bound(code.start);
  if (old != by_address_.begin()) --old;
  while (old != by_address_.end() && old->first < code.start + code.size) {
    const bool overlaps = old->first + old->second->size > code.start;
    if (overlaps && old->second->name != code.name) reuses_addresses_ = true;
    old = overlaps ? by_address_.erase(old) : std::next(old);
  }
  by_address_[code.start] = &code;
}

const JitDump::Code* JitDump::find(std::uint64_t address, std::optional<std::uint64_t> time) {
  while (!pending_.empty() && pending_.begin()->first <= time.value_or(UINT64_MAX)) {
    // Without times, a sample may as well be from before a move.
    place(*pending_.begin()->second, time.has_value());
    pending_.erase(pending_.begin());
  }
  auto after = by_address_.upper_bound(address);
  if (after == by_address_.begin()) return nullptr;
  const Code* code = (--after)->second;
  return address - code->start < code->size ? code : nullptr;
}

const UnwindRule* JitDump::rule_at(const Code& code, std::uint64_t address) {
  if (code.frames.empty()) return nullptr;
  // The table's addresses are relative to itself, as if it followed the code.
  const auto file =
      make_elf(machine_, {{".eh_frame", code.frames, code.start + format::round_up(code.size, 8)}});
  const std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> table(
      file ? ::dwarf_getcfi_elf(file->handle()) : nullptr, ::dwarf_cfi_end);
  auto rule = read_rule(table.get(), address);
  return rule ? &*rules_.insert(std::move(*rule)).first : nullptr;
}

}  // namespace collect::symbols
