#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "capture/reader.h"
#include "os/notes.h"

namespace collect::capture {

/// Returns the CPUs that the collector's threads may use, and confines the calling thread to them.
/// They are `wanted`, or if that is empty, the caller's own CPUs without the isolated ones.
os::CpuSet claim_cpus(const os::CpuSet& wanted, os::Notes& notes);

/// A run's readers, one pinned to each of `cpus`, so that a ring is drained where its records are
/// still in the cache. The pool also rescues a reader that a real-time task keeps off its CPU. Only
/// the control thread uses it.
class ReaderPool {
 public:
  ReaderPool(Pipeline& pipeline, os::CpuSet cpus, int compression_level, os::Notes& notes);
  ReaderPool(const ReaderPool&) = delete;
  ReaderPool& operator=(const ReaderPool&) = delete;
  ~ReaderPool();

  /// The reader on the ring's own CPU. If that CPU has none, another, and the same at every call.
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
    /// The reader's CPU time when it was last found runnable. If that has not grown by the next
    /// check, the reader is being starved.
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
