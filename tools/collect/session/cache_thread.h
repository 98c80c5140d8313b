#pragma once

#include <functional>
#include <string>
#include <vector>

#include "os/units.h"
#include "os/worker.h"
#include "symbols/cache_filler.h"

namespace collect::tool {

/// Fills the build-id cache during a run. Reading and copying happen on a thread of its own, so
/// that its caller is always free to open a new map's file before the process ends.
class CacheThread {
 public:
  /// `note` is called on the thread. Throws Error if there can be no cache.
  CacheThread(std::uint64_t most_bytes, std::function<void(const std::string&)> note);

  void begin_run(std::string key);
  /// Takes MMAP2 records.
  void add_maps(format::Bytes records);
  void note_dropped_maps() { held_.mark_incomplete(); }

  /// `done()` is signalled when the recording's files are kept. `fd` must stay open until then.
  void add_recording(int fd);
  [[nodiscard]] const os::EventFd& done() const { return done_; }

 private:
  void step();
  void note_failures(const std::function<std::vector<std::string>()>& work);

  std::function<void(const std::string&)> note_;
  symbols::BuildIdCache cache_;
  symbols::HeldFiles held_;
  symbols::CacheFiller filler_{cache_, held_};
  std::string run_key_;
  Clock::time_point next_look_;
  os::EventFd done_;
  os::Worker worker_;
};

}  // namespace collect::tool
