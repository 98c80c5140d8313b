#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "capture/ring_view.h"
#include "event/open.h"
#include "os/mapping.h"

namespace collect::capture {

/// A mapped perf ring. Each event that writes to it holds a reference, and so does its reader
/// until it is drained; the last one unmaps it. A dummy event owns it, so it outlives any target.
class Ring {
 public:
  struct Shape {
    std::size_t bytes = 0;
    /// The reader is woken each time this much has been written.
    std::size_t watermark_bytes = 0;
    /// The kernel writes over the oldest records rather than dropping new ones.
    bool backward = false;
    std::optional<int> clock;
    /// The disabled event that owns the ring, if that is not to be a dummy.
    std::optional<perf_event_attr> owner{};
  };

  /// Null on failure, with errno set. EPERM means that locked memory has run out.
  static std::shared_ptr<Ring> map(event::Place place, const Shape& shape);
  Ring(Cpu cpu, bool backward, os::Fd owner, os::Mapping mapping);

  /// Makes an event of the same CPU and direction write here. Until then it drops all, uncounted.
  void redirect(int event_fd) const;
  /// For a backward ring: what is new since the last call, oldest first.
  format::Buffer take_snapshot();
  /// The same, but it neither pauses the ring nor counts as a call.
  [[nodiscard]] format::Buffer peek() const;

  [[nodiscard]] RingView view() const;
  [[nodiscard]] Cpu cpu() const { return cpu_; }
  [[nodiscard]] bool backward() const { return backward_; }
  /// Polls readable as any event of the ring does.
  [[nodiscard]] int fd() const { return owner_.get(); }

  /// Set by the reader when the CPU has gone offline, and cleared once its events are open again.
  std::atomic<bool>& abandoned() { return abandoned_; }

 private:
  Cpu cpu_;
  bool backward_;
  os::Fd owner_;
  os::Mapping mapping_;
  std::uint64_t snapshot_head_ = 0;
  std::atomic<bool> abandoned_ = false;
};

}  // namespace collect::capture
