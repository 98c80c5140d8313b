#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "capture/reader.h"
#include "os/notes.h"

namespace collect::capture {

/// The CPUs that the collector's threads may use: those asked for, or else the caller's own without
/// the isolated ones. Moves the calling thread there.
os::CpuSet claim_cpus(const os::CpuSet& wanted, os::Notes& notes);

/// A run's readers, one pinned to each of `cpus`. Only the control thread uses this.
class ReaderPool {
 public:
  ReaderPool(Pipeline& pipeline, os::CpuSet cpus, int compression_level, os::Notes& notes);
  ReaderPool(const ReaderPool&) = delete;
  ReaderPool& operator=(const ReaderPool&) = delete;
  ~ReaderPool();

  /// The reader of the ring's own CPU if there is one, or else always the same other one.
  Reader& reader_for(const event::Place& place);

  /// Runs `job` on every reader's thread and waits for all. Rethrows the first failure.
  void on_each(const std::function<void(Reader&)>& job);

  /// Call once a tick. Moves a reader that is kept from running, and pins again one whose CPU has
  /// been offline.
  void watch();

 private:
  struct Member {
    std::unique_ptr<Reader> reader;
    std::uint64_t passes = 0;
    /// Its CPU time when it was last found waiting to run.
    std::optional<std::uint64_t> starved_at_ns{};
    bool moved = false;
  };

  void pin(Reader& reader) const;
  void move_if_starved(Member& member);

  os::CpuSet cpus_;
  os::Notes& notes_;
  std::vector<Member> members_;
  std::map<Cpu, Reader*> by_cpu_;
  std::uint64_t ticks_ = 0;
};

}  // namespace collect::capture
