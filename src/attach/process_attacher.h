#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "attach/fork_check.h"
#include "attach/marker_events.h"
#include "attach/process_family.h"
#include "os/notes.h"
#include "os/scheduling.h"

namespace collect::attach {

/// The inherited events that a `ProcessAttacher` puts on threads: a recording's or a counter's.
/// Until the attach is over they must leave no trace, since they may be closed and opened again.
class ThreadEvents {
 public:
  ThreadEvents() = default;
  ThreadEvents(const ThreadEvents&) = delete;
  ThreadEvents& operator=(const ThreadEvents&) = delete;
  virtual ~ThreadEvents() = default;

  /// Opens and enables the events. Returns false if the thread has exited or is to be skipped.
  virtual bool open(Pid pid, Tid tid, bool may_have_inherited) = 0;
  /// Closing an event also removes it from all the threads that inherited it.
  virtual void close(Tid tid) = 0;
  /// Whether a thread may have the events twice, because the duplicates can be dropped later.
  [[nodiscard]] virtual bool tolerates_duplicates() const = 0;
  [[nodiscard]] virtual std::size_t descriptors_per_thread() const = 0;
  /// Whether to give up, because the run has been told to stop.
  [[nodiscard]] virtual bool is_cancelled() const { return false; }
};

/// Gives every thread of some running processes exactly one set of events, its own or an inherited
/// one. It runs on the caller's thread, and does not stop the target.
///
/// Events are opened one thread at a time, so a thread that is born meanwhile may have inherited
/// all of them, some or none. Skipping it could miss events; opening it could double them, for all
/// its descendants too. Most attaches see no birth, and are done after one pass. Otherwise the
/// attach starts again, and opens a marker before each thread's events and another after them. A
/// fork copies its parent's events in one step, so the markers that a new thread holds decide:
/// - with the second, it has all the events, and needs nothing;
/// - with neither, it has no events, and is opened;
/// - with only the first, it may have some, so its ancestor's events are closed and opened again.
class ProcessAttacher {
 public:
  struct Result {
    /// The threads of the last listing.
    std::vector<Tid> threads;
    /// Threads that may still be inside a fork which began before their events were opened.
    std::set<Tid> maybe_forking;
    bool saw_births = false;
  };

  static Result attach(ProcessFamily& family, ThreadEvents& events, os::Notes& notes);

 private:
  using Thread = ProcessFamily::Thread;

  /// One opening of the events on one thread.
  struct Opening {
    Tid tid{};
    MarkerEvents::Marker before{};
    MarkerEvents::Marker after{};
    bool closed = false;
    /// When a descendant with only the first marker was first seen.
    std::optional<Clock::time_point> partial_since{};
  };
  struct MarkerOwner {
    /// An index into `openings_`.
    std::size_t opening = 0;
    bool is_after = false;
  };
  /// What a listed thread turned out to need.
  enum class Finding { covered, not_yet_run, list_again };

  ProcessAttacher(ProcessFamily& family, ThreadEvents& events);

  /// Each returns false if it could not make sure that every thread has the events.
  bool attach_if_no_births();
  bool attach_with_markers();
  bool attach_without_markers();

  bool map_markers();
  /// Returns true if every thread of one listing had the events, so that nothing was changed.
  bool cover_listing();
  Finding cover(Thread thread);
  void handle_partial(Thread thread, std::size_t index);
  void read_markers();
  /// The opening, if it is still open, whose first or second marker the thread holds.
  [[nodiscard]] std::optional<std::size_t> holds_marker(Tid tid, bool is_after) const;

  void open(Thread thread, bool may_have_inherited);
  void close(std::size_t index);
  void close_all();
  /// Lists the threads, and returns those that have not been opened.
  std::vector<Thread> list_unopened();
  /// Whether it is worth waiting for forks that may have begun too early.
  bool awaits_forks();
  /// Keeps the markers' rings drained meanwhile.
  void sleep_for(Clock::duration time);

  ThreadEvents& events_;
  ProcessFamily& family_;
  std::vector<Thread> listing_;
  std::vector<Opening> openings_;
  /// Threads with events of their own, and threads that could not be opened.
  std::unordered_set<Tid> opened_;
  std::set<Tid> maybe_forking_;
  ForkCheck fork_check_;
  Clock::time_point last_opened_at_;

  std::optional<MarkerEvents> markers_;
  std::unordered_map<std::uint64_t, MarkerOwner> marker_owners_;
  /// The ids of the marker events that each thread has written records for.
  std::unordered_map<Tid, std::set<std::uint64_t>> marker_ids_;
  /// A ring has been full, so a thread without records may still hold markers.
  bool lost_marker_records_ = false;
  /// Threads that existed when no event was open, and so have inherited nothing.
  std::unordered_set<Tid> inherited_nothing_;
  std::map<Tid, int> times_closed_;
  os::Pacer pacer_;
};

}  // namespace collect::attach
