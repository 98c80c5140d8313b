#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "capture/ring.h"
#include "capture/ring_drainer.h"
#include "event/repeats.h"
#include "os/poll_set.h"

namespace collect::capture {

/// One open event, and its reference to the ring that it writes to.
struct Source {
  /// Shared with whoever opened it, until that has enabled it.
  std::shared_ptr<os::Fd> fd;
  std::shared_ptr<Ring> ring;
  std::size_t event = 0;
  DuplicateFilter::Source identity;
  bool cpu_wide = false;
};

/// Samples need triggers to close their windows, and both need process records for their names. So
/// at the end, each tier is off on every CPU before the next is switched off on any.
enum class StopPhase { pausing, triggers, housekeeping };

/// One reader's open events, the epoll set over them, and their rings.
class SourceSet {
 public:
  SourceSet(Pipeline& pipeline, RingDrainer& drainer, const os::EventFd& wakeup);
  ~SourceSet();

  /// The only call for another thread, the one that opens events. Enable the event afterwards.
  void add_source(Source source);
  /// Takes in what has been handed over, without which its records cannot be understood.
  void register_new_sources();

  /// Returns when a ring has data, the bell rings, a source hangs up, or the time is over.
  void wait(Clock::duration timeout);
  /// Closes the sources that have hung up, and lets go of rings that are unused and drained.
  void close_hung_up();

  /// Grows in `register_new_sources`.
  [[nodiscard]] const std::vector<std::shared_ptr<Ring>>& rings() const { return rings_; }
  [[nodiscard]] std::size_t size() const { return sources_.size(); }

  void set_enabled(StopPhase phase, bool enabled);
  /// Asks each event what it has lost since it was last asked.
  void count_losses();
  /// Closes the events of a CPU that has been offline since the last call: they never resume.
  /// Each check interrupts its CPU, so `only` can limit them to one.
  void check_cpus(std::optional<Cpu> only);

 private:
  struct Held {
    Source source;
    std::uint64_t lost = 0;
    std::uint64_t time_enabled_ns = 0;
  };
  struct Arrivals;

  void repeat_switch(StopPhase phase, bool enabled) const;
  void count_loss(Held& held);
  void abandon(Cpu cpu);

  Pipeline& pipeline_;
  RingDrainer& drainer_;
  const os::EventFd& wakeup_;
  std::unique_ptr<Arrivals> arrivals_;
  os::PollSet poll_set_;
  std::unordered_map<int, Held> sources_;
  std::vector<std::shared_ptr<Ring>> rings_;
  std::vector<int> hung_up_;
  /// Each CPU-wide event for process records, which tells whether its CPU is still there.
  std::vector<int> sentinels_;
  /// Until then only the bell and one fd of each ring are polled.
  Clock::time_point calm_until_;
  std::vector<pollfd> calm_fds_;
  bool sampling_ = true;
  event::RepeatSchedule repeats_;
};

}  // namespace collect::capture
