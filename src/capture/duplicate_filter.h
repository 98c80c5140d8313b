#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "format/record.h"

// When an attach cannot find out whether a new thread has inherited the events, it opens them on
// that thread too. If it had, the thread and its descendants report each hit under two kernel ids.
namespace collect::capture {

/// When each thread id last exited, after which the kernel may reuse it. All readers share it,
/// since a thread exits on one CPU and has duplicates on all.
class ThreadExits {
 public:
  void note(Tid tid, std::uint64_t time) {
    times_[slot(tid)].store(time, std::memory_order_relaxed);
  }
  [[nodiscard]] std::uint64_t last(Tid tid) const {
    return times_[slot(tid)].load(std::memory_order_relaxed);
  }

 private:
  static constexpr std::size_t kSlots = 65536;
  static std::size_t slot(Tid tid) { return static_cast<std::size_t>(tid) % kSlots; }

  using Times = std::vector<std::atomic<std::uint64_t>>;
  Times times_ = Times(kSlots);
};

/// For each thread and stable id, keeps the records of the first kernel event that reports, and
/// drops those of any other. Each reader has its own. The table has a fixed size: a thread that is
/// evicted simply chooses again, which is safe because every one of the events reports every hit.
class DuplicateFilter {
 public:
  struct Identity {
    std::uint64_t kernel_id = 0;
    /// Opened on a thread that may have inherited the same event. Only then can there be two.
    bool late = false;
  };

  explicit DuplicateFilter(const ThreadExits& exits) : exits_(exits), slots_(kSlots) {}

  /// The stamp's id is the stable one.
  bool is_duplicate(const format::Stamp& stamp, Identity identity);

 private:
  static constexpr std::size_t kSlots = 32768;

  struct Slot {
    Tid tid{};
    std::uint32_t stable_id = 0;
    std::uint64_t chosen_at = 0;
    Identity identity;
  };

  const ThreadExits& exits_;
  std::vector<Slot> slots_;
};

}  // namespace collect::capture
