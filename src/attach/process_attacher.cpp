#include "attach/process_attacher.h"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "os/cpus.h"
#include "os/limits.h"
#include "os/procfs.h"

namespace collect::attach {
namespace {

using namespace std::chrono_literals;

/// Two, since a listing of /proc/PID/task can pass over a thread while others exit.
constexpr int kCleanListings = 2;
constexpr auto kLongestAttach = 5s;
/// Long enough for the target to run, and short enough for the markers' rings.
constexpr Clock::duration kShortestSleep = 200us;
/// Listing all the time at real-time priority would take the CPU from the threads awaited.
constexpr Clock::duration kWhileAwaitingForks = 4ms;

}  // namespace

ProcessAttacher::Result ProcessAttacher::attach(ProcessFamily& family, ThreadEvents& events,
                                                os::Notes& notes) {
  ProcessAttacher attacher(family, events);
  Result result;
  result.saw_births = !attacher.attach_if_no_births();
  if (result.saw_births && !events.is_cancelled()) {
    const bool has_markers = attacher.map_markers();
    const bool complete =
        has_markers ? attacher.attach_with_markers() : attacher.attach_without_markers();
    if (!complete && !events.is_cancelled()) {
      notes.add(has_markers
                    ? "the target starts tasks faster than they can be attached, so some may be "
                      "missed"
                    : "the target kept starting tasks during the attach, so some may be missed; "
                      "following them takes a higher `ulimit -n` or `ulimit -l`");
    }
  }
  for (const Thread& thread : attacher.listing_) result.threads.push_back(thread.tid);
  result.maybe_forking = attacher.maybe_forking_;
  return result;
}

ProcessAttacher::ProcessAttacher(ProcessFamily& family, ThreadEvents& events)
    : events_(events), family_(family) {}

bool ProcessAttacher::attach_if_no_births() {
  for (const Thread& thread : list_unopened()) {
    if (events_.is_cancelled()) return true;
    open(thread, false);
  }
  for (int clean = 0; clean < kCleanListings && !events_.is_cancelled();) {
    const bool waits = awaits_forks();
    if (!list_unopened().empty()) return false;
    clean = waits ? 0 : clean + 1;
    if (waits) sleep_for(kWhileAwaitingForks);
  }
  return true;
}

bool ProcessAttacher::attach_without_markers() {
  constexpr int kTries = 8;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    if (events_.tolerates_duplicates()) {
      for (const Thread& thread : list_unopened()) open(thread, true);
      if (list_unopened().empty()) return true;
    } else {
      close_all();
      if (attach_if_no_births()) return true;
    }
  }
  return false;
}

bool ProcessAttacher::map_markers() {
  const os::CpuSet cpus = os::online_cpus();
  const std::size_t markers = 2 * cpus.size();
  // A thread that exits keeps its descriptors, since its children may have inherited its events.
  const std::size_t more_threads = listing_.size() / 2 + 64;
  const std::uint64_t needed = os::open_file_count() + cpus.size() + listing_.size() * markers +
                               more_threads * (markers + events_.descriptors_per_thread());
  if (needed > os::file_limit().soft) return false;
  os::reserve_descriptors(needed);
  markers_ = MarkerEvents::map_rings(cpus);
  return markers_.has_value();
}

bool ProcessAttacher::attach_with_markers() {
  close_all();
  const auto deadline = Clock::now() + kLongestAttach;
  for (int clean = 0; clean < kCleanListings;) {
    if (events_.is_cancelled() || (clean == 0 && Clock::now() > deadline)) return false;
    const bool waits = awaits_forks();
    const bool covered = cover_listing();
    clean = covered && !waits ? clean + 1 : 0;
    if (clean == 0) sleep_for(covered ? kWhileAwaitingForks : kShortestSleep);
  }
  return true;
}

bool ProcessAttacher::cover_listing() {
  const auto deadline = Clock::now() + 1s;
  std::vector<Thread> undecided = list_unopened();
  bool clean = true;
  for (;;) {
    std::erase_if(undecided, [&](Thread thread) {
      const Finding finding = events_.is_cancelled() ? Finding::list_again : cover(thread);
      clean = clean && finding != Finding::list_again;
      return finding != Finding::not_yet_run;
    });
    if (!clean || undecided.empty()) return clean;
    // A busy target always has a thread that has not run yet, so a new listing would be no better.
    if (Clock::now() > deadline) return false;
    sleep_for(kShortestSleep);
  }
}

ProcessAttacher::Finding ProcessAttacher::cover(Thread thread) {
  read_markers();
  if (holds_marker(thread.tid, true)) return Finding::covered;
  if (inherited_nothing_.contains(thread.tid)) {
    open(thread, false);
    return Finding::list_again;
  }
  // In this order: a thread that has run has written a record for each of its markers.
  const std::optional<bool> has_run = os::thread_has_run(thread.tid);
  read_markers();
  if (holds_marker(thread.tid, true)) return Finding::covered;
  // It has exited, but may have left a child without events.
  if (!has_run) return Finding::list_again;
  if (!*has_run) return Finding::not_yet_run;

  if (const auto opening = holds_marker(thread.tid, false)) {
    handle_partial(thread, *opening);
  } else if (!lost_marker_records_ || events_.tolerates_duplicates()) {
    open(thread, lost_marker_records_);
  } else {
    close_all();
  }
  return Finding::list_again;
}

void ProcessAttacher::handle_partial(Thread thread, std::size_t index) {
  // A thread that forks all the time is caught in a fork at every opening. Its children are often
  // brief, so they get a moment in which to exit; if they stay, duplicates are the last resort.
  constexpr auto kTimeToExit = 3ms;
  constexpr int kMostClosings = 8;
  Opening& ancestor = openings_[index];
  const Clock::time_point since = ancestor.partial_since.value_or(Clock::now());
  ancestor.partial_since = since;
  if (Clock::now() - since < kTimeToExit) return;
  if (events_.tolerates_duplicates() && times_closed_[ancestor.tid] >= kMostClosings) {
    return open(thread, true);
  }
  ++times_closed_[ancestor.tid];
  close(index);
}

void ProcessAttacher::read_markers() {
  if (!markers_) return;
  const bool complete = markers_->drain([this](Pid pid, Tid tid, std::uint64_t id) {
    const auto owner = marker_owners_.find(id);
    if (owner == marker_owners_.end() || !marker_ids_[tid].insert(id).second) return;
    const Opening& opening = openings_[owner->second.opening];
    if (opening.closed || tid == opening.tid) return;
    family_.add(pid);
    // A thread makes one fork at a time, and this one began after all its events were open.
    if (owner->second.is_after) maybe_forking_.erase(opening.tid);
  });
  lost_marker_records_ = lost_marker_records_ || !complete;
}

std::optional<std::size_t> ProcessAttacher::holds_marker(Tid tid, bool is_after) const {
  const auto ids = marker_ids_.find(tid);
  if (ids == marker_ids_.end()) return std::nullopt;
  for (const std::uint64_t id : ids->second) {
    const MarkerOwner& owner = marker_owners_.at(id);
    if (owner.is_after == is_after && !openings_[owner.opening].closed) return owner.opening;
  }
  return std::nullopt;
}

void ProcessAttacher::open(Thread thread, bool may_have_inherited) {
  pacer_.yield_if_due();
  opened_.insert(thread.tid);
  const auto open_marker = [&] {
    return markers_ ? markers_->open(thread.tid) : std::optional(MarkerEvents::Marker{});
  };
  auto before = open_marker();
  if (!before || !events_.open(thread.pid, thread.tid, may_have_inherited)) return;
  auto after = open_marker();
  // If it has just exited, any child has at most the first marker, and is better off with nothing.
  if (!after) return events_.close(thread.tid);

  for (const std::uint64_t id : before->ids) marker_owners_[id] = {openings_.size(), false};
  for (const std::uint64_t id : after->ids) marker_owners_[id] = {openings_.size(), true};
  openings_.push_back({thread.tid, std::move(*before), std::move(*after)});
  maybe_forking_.insert(thread.tid);
  fork_check_.forget(thread.tid);
  last_opened_at_ = Clock::now();
}

void ProcessAttacher::close(std::size_t index) {
  pacer_.yield_if_due();
  const Tid tid = openings_[index].tid;
  events_.close(tid);
  openings_[index] = {.tid = tid, .closed = true};
  opened_.erase(tid);
  maybe_forking_.erase(tid);
}

void ProcessAttacher::close_all() {
  for (std::size_t i = 0; i < openings_.size(); ++i) {
    if (!openings_[i].closed) close(i);
  }
  read_markers();
  lost_marker_records_ = false;
  for (const Thread& thread : list_unopened()) inherited_nothing_.insert(thread.tid);
}

std::vector<ProcessAttacher::Thread> ProcessAttacher::list_unopened() {
  listing_ = family_.list_threads();
  std::vector<Thread> unopened = listing_;
  std::erase_if(unopened, [&](Thread thread) { return opened_.contains(thread.tid); });
  return unopened;
}

void ProcessAttacher::sleep_for(Clock::duration time) {
  for (const auto end = Clock::now() + time; Clock::now() < end; read_markers()) {
    std::this_thread::sleep_for(markers_ ? kShortestSleep : time);
  }
}

bool ProcessAttacher::awaits_forks() {
  for (const Tid tid : std::set(maybe_forking_)) {
    if (fork_check_.is_past_fork(tid)) maybe_forking_.erase(tid);
    read_markers();
    pacer_.yield_if_due();
  }
  // A program may attach to itself, and this thread is certainly in no fork.
  maybe_forking_.erase(Tid{::gettid()});
  if (maybe_forking_.empty()) return false;

  // A busy thread shows within two clock ticks that it is in user mode, if it gets a CPU. Among
  // hundreds of busy threads that takes long, which only a target that is seen to fork is worth.
  constexpr std::size_t kMostThreads = 256;
  const Clock::duration waited = Clock::now() - last_opened_at_;
  return markers_ ? waited < 750ms : waited < 250ms && maybe_forking_.size() <= kMostThreads;
}

}  // namespace collect::attach
