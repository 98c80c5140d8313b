#include "session/cache_thread.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include "os/files.h"
#include "symbols/cache_paths.h"

namespace collect::tool {
namespace {

/// How often the files of ended processes are copied or closed.
constexpr auto kOrphanInterval = std::chrono::seconds(1);

}  // namespace

CacheThread::CacheThread(std::uint64_t most_bytes, std::function<void(const std::string&)> note)
    : note_(std::move(note)),
      cache_(symbols::cache_folder(), most_bytes),
      next_look_(Clock::now() + kOrphanInterval) {
  worker_.start("collect/cache", [this] { step(); });
}

void CacheThread::begin_run(std::string key) {
  worker_.post([this, key = std::move(key)] { run_key_ = key; });
}

void CacheThread::add_maps(format::Bytes records) {
  format::for_each_record(records, [&](format::Bytes record) {
    const auto decoded = format::decode_process_record(record);
    if (decoded) held_.add(std::get<format::Mmap>(*decoded));
  });
}

void CacheThread::add_recording(int fd) {
  worker_.post([this, fd] {
    // --switch-max-files may have removed the file by now.
    if (struct stat status{}; ::fstat(fd, &status) == 0 && status.st_nlink != 0) {
      note_failures([&] {
        perfdata::Recording recording(os::path_of(fd), true);
        return filler_.add_own_recording(recording, static_cast<std::uint64_t>(status.st_size));
      });
    }
    done_.signal();
  });
}

void CacheThread::step() {
  worker_.wakeup().wait(next_look_ - Clock::now());
  if (Clock::now() < next_look_) return;
  note_failures([&] { return filler_.add_orphans(run_key_); });
  next_look_ = Clock::now() + kOrphanInterval;
}

void CacheThread::note_failures(const std::function<std::vector<std::string>()>& work) {
  try {
    for (const std::string& failure : work()) note_(failure);
  } catch (const std::exception& error) {
    note_(fmt::format("kept no binaries: {}", error.what()));
  }
}

}  // namespace collect::tool
