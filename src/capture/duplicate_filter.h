#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "format/record.h"

// A thread born during an attach may have inherited an event and also be opened directly. It then
// reports each hit twice, under two kernel ids, and so do its descendants.
namespace collect::capture {

/// When threads were last seen to exit, on any CPU; after that their ids may be given to others.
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

/// Keeps one source for each thread and stable id: the first that it hears from. Its size is fixed.
/// A thread that loses its slot to another elects a source again, and any source sees every hit.
class DuplicateFilter {
 public:
  struct Source {
    std::uint64_t kernel_id = 0;
    /// Opened after the attach began. Only such a source can have a twin.
    bool late = false;
  };

  explicit DuplicateFilter(const ThreadExits& endings) : endings_(endings), slots_(kSlots) {}

  /// The stamp's id is the stable one.
  bool is_duplicate(const format::Stamp& stamp, Source source);

 private:
  static constexpr std::size_t kSlots = 32768;

  struct Slot {
    Tid tid{};
    std::uint32_t stable_id = 0;
    std::uint64_t elected_at = 0;
    Source source;
  };

  const ThreadExits& endings_;
  std::vector<Slot> slots_;
};

}  // namespace collect::capture
