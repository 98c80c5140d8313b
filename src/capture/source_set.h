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
  /// Shared with the control thread, until that has enabled the event.
  std::shared_ptr<os::Fd> fd;
  std::shared_ptr<Ring> ring;
  std::size_t event = 0;
  DuplicateFilter::Identity identity;
  bool cpu_wide = false;
};

/// The order in which events are disabled at the end of a run. Samples need triggers to close their
/// windows, and both need process records for their names. So each phase is complete on every CPU
/// before the next begins on any. A pause disables only the first phase's events.
enum class StopPhase { pausing, triggers, housekeeping };

/// One reader's open events, the epoll set over them, and their rings. It holds every event fd,
/// because a task's exit shows as EPOLLHUP only on that task's own fds. The reader's thread makes
/// every call but `add_source`.
class SourceSet {
 public:
  SourceSet(Pipeline& pipeline, RingDrainer& drainer, const os::EventFd& wakeup);
  ~SourceSet();

  /// For the control thread: queues an event for the reader. Enable the event only afterwards.
  void add_source(Source source);
  /// Adds the queued events to the epoll set, and tells the drainer their kernel ids.
  void register_new_sources();

  /// Returns when a ring has data, the eventfd is signalled, a source hangs up, or the time is
  /// over.
  void wait(Clock::duration timeout);
  /// Closes the sources that have hung up, and lets go of rings that are unused and drained.
  void close_hung_up();

  /// Grows in `register_new_sources`.
  [[nodiscard]] const std::vector<std::shared_ptr<Ring>>& rings() const { return rings_; }
  [[nodiscard]] std::size_t size() const { return sources_.size(); }

  void set_enabled(StopPhase phase, bool enabled);
  /// Reads each event's lost counter, and counts its rise.
  void count_losses();
  /// Closes the CPU-wide events of each CPU that has been offline, since those never resume.
  /// Reading an event interrupts its CPU, so any but `home` is checked through sysfs, if
  /// `remote_too`.
  void check_cpus(Cpu home, bool remote_too);

 private:
  struct Registered {
    Source source;
    std::uint64_t lost = 0;
    std::uint64_t time_enabled_ns = 0;
    /// For an event in `sentinels_`: `hotplug_generation` at the time of its registration.
    std::uint64_t generation = 0;
  };
  struct Arrivals;

  /// Returns whether any of the events is inherited.
  bool switch_events(StopPhase phase, bool enabled, bool only_inherited) const;
  [[nodiscard]] bool has_been_offline(Registered& sentinel, bool is_home) const;
  void count_loss(Registered& entry);
  void abandon(Cpu cpu);

  Pipeline& pipeline_;
  RingDrainer& drainer_;
  const os::EventFd& wakeup_;
  std::unique_ptr<Arrivals> arrivals_;
  os::PollSet poll_set_;
  std::unordered_map<int, Registered> sources_;
  std::vector<std::shared_ptr<Ring>> rings_;
  std::vector<int> hung_up_;
  /// CPU-wide events that stay enabled, through which a CPU that went offline is noticed.
  std::vector<int> sentinels_;
  /// Until then the reader bypasses epoll, and polls only the eventfd and one fd of each ring.
  Clock::time_point bypass_epoll_until_;
  std::vector<pollfd> ring_fds_;
  bool sampling_ = true;
  os::ThreadChecker reader_thread_;
  event::RepeatSchedule repeats_;
};

}  // namespace collect::capture
