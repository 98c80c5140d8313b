#include "attach/task_attachment.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <iterator>
#include <mutex>

#include "attach/process_attacher.h"
#include "event/repeats.h"
#include "os/procfs.h"

namespace collect::attach {
namespace {

std::vector<Tid> threads_of(const std::set<Pid>& processes) {
  std::vector<Tid> threads;
  for (const Pid pid : processes) {
    const auto own = os::list_threads(pid);
    threads.insert(threads.end(), own.begin(), own.end());
  }
  return threads;
}

std::vector<Opener::Site> sites_of(Tid tid, const std::map<Cpu, capture::RingPair>& rings) {
  std::vector<Opener::Site> sites;
  sites.reserve(rings.size());
  for (const auto& [cpu, pair] : rings) sites.push_back({{tid, cpu}, pair});
  return sites;
}

/// A recording's events during an attach, while they have no rings yet.
class UnconnectedEvents final : public ThreadEvents {
 public:
  UnconnectedEvents(const Opener& opener, const std::map<Cpu, capture::RingPair>& rings,
                    std::size_t events, const capture::Requests& requests)
      : opener_(opener), rings_(rings), events_(events), requests_(requests) {}

  bool open(Pid /*pid*/, Tid tid, bool may_have_inherited) override {
    auto sources = opener_.open_unconnected(sites_of(tid, rings_), may_have_inherited);
    if (sources) by_thread_[tid] = std::move(*sources);
    return sources.has_value();
  }
  void close(Tid tid) override { by_thread_.erase(tid); }
  [[nodiscard]] bool tolerates_duplicates() const override { return true; }
  [[nodiscard]] std::size_t descriptors_per_thread() const override {
    return events_ * rings_.size();
  }
  /// Not before a thread is open, so that a run which is stopped at once still ends normally.
  [[nodiscard]] bool is_cancelled() const override {
    return requests_.stopping() && !by_thread_.empty();
  }

  [[nodiscard]] std::size_t threads() const { return by_thread_.size(); }
  std::vector<capture::Source> take_sources() {
    std::vector<capture::Source> all;
    for (auto& [tid, own] : by_thread_) std::ranges::move(own, std::back_inserter(all));
    by_thread_.clear();
    return all;
  }

 private:
  const Opener& opener_;
  const std::map<Cpu, capture::RingPair>& rings_;
  std::size_t events_;
  const capture::Requests& requests_;
  std::map<Tid, std::vector<capture::Source>> by_thread_;
};

}  // namespace

TaskAttachment::TaskAttachment(const Options& options, const EventSet& events, Opener& opener,
                               capture::ReaderPool& readers, const capture::Requests& requests,
                               Scheduling scheduling, os::Notes& notes)
    : options_(options),
      events_(events),
      opener_(opener),
      readers_(readers),
      requests_(requests),
      notes_(notes),
      tasks_(tasks::find_tasks(options.target)),
      first_threads_(options.target.launched ? std::vector{main_thread(*options.target.launched)}
                                             : threads_of(tasks_.processes)),
      // Offline CPUs too: a task's events can be opened there, and work once the CPU is back.
      cpus_(options.target.per_thread ? os::CpuSet{Cpu::any} : os::present_cpus()),
      hardware_ring_owner_(options.target.per_thread
                               ? capture::find_hardware_ring_owner(events.events())
                               : std::nullopt),
      factory_(
          options, events.events(), scheduling,
          options.target.per_thread
              ? (first_threads_.size() + tasks_.threads.size()) * (hardware_ring_owner_ ? 2 : 1)
              : cpus_.size(),
          options.target.per_thread ? 1 : first_threads_.size() + tasks_.threads.size(), notes) {}

void TaskAttachment::begin(format::SynthesizedRecords& description) {
  opener_.reserve((first_threads_.size() + tasks_.threads.size()) * cpus_.size());
  if (!options_.target.per_thread) rings_ = factory_.map_cpus(cpus_, cpus_, false);
  const perf_event_attr& process_attr = events_.events()[events_.process_event()].attr;
  tasks::TaskDescriber describer(description, process_attr, options_.synthesis);
  for (const auto& [tid, pid] : tasks_.threads) open_thread(tid, false);
  const bool follows_births = !tasks_.processes.empty() && process_attr.inherit;
  if (follows_births) {
    attach_processes(describer);
  } else {
    for (const Tid tid : first_threads_) open_thread(tid, true);
  }
  if (opened_ == 0 && options_.target.user) {
    throw Error(ErrorKind::permission, "none of that user's processes may be traced");
  }
  if (opened_ == 0) {
    throw Error(ErrorKind::not_found, "the target ended before it could be recorded", {}, ESRCH);
  }
  if (const auto& launched = options_.target.launched) {
    description.add(format::Comm{*launched, main_thread(*launched), "collect-exec"});
    exec_watch_.emplace(*launched);
  }
  // Only now, when the kernel reports each change, so that nothing falls in between.
  describer.describe(tasks_);
  if (follows_births) describe_exited_parents(describer);
  if (!forks_) rings_.clear();
}

void TaskAttachment::open_thread(Tid tid, bool inherit) {
  if (requests_.stopping() && opened_ > 0) return;
  std::vector<Opener::Site> sites = sites_of(tid, rings_);
  if (options_.target.per_thread) {
    Opener::Site& site = sites.emplace_back(Opener::Site{{tid}, factory_.map_one({tid}, true)});
    if (!site.rings.forward) return;
    if (hardware_ring_owner_) {
      site.hardware_rings = factory_.map_one({tid}, true, hardware_ring_owner_);
      if (!site.hardware_rings.forward) return;
    }
  }
  if (opener_.open(sites, Opener::Which::all, inherit, false)) ++opened_;
  pacer_.yield_if_due();
}

void TaskAttachment::attach_processes(tasks::TaskDescriber& describer) {
  UnconnectedEvents unconnected(opener_, rings_, events_.events().size(), requests_);
  ProcessFamily family(tasks_.processes);
  const auto result = ProcessAttacher::attach(family, unconnected, notes_);
  opened_ += unconnected.threads();
  if (!result.maybe_forking.empty()) {
    ForkTracker& forks = forks_.emplace();
    for (const Tid tid : result.threads) forks.add_certain(tid);
    for (const Tid tid : result.maybe_forking) forks.opened(tid);
  }
  first_births_.emplace();
  set_watching_forks(true);

  // A brief thread may exit before it is described, and its descendants would inherit no name. So
  // names are read on both sides of the moment at which the kernel begins to report.
  const auto remember_names = [&] {
    for (const auto& [pid, tid] : family.list_threads()) describer.remember_name(pid, tid);
  };
  if (result.saw_births) remember_names();
  opener_.connect(unconnected.take_sources());
  if (result.saw_births) remember_names();
  family.add_new_children();
  tasks_.processes = family.processes();
  if (forks_) open_late_children(*forks_);
}

void TaskAttachment::describe_exited_parents(tasks::TaskDescriber& describer) {
  if (!forks_) {
    take_births();
    set_watching_forks(false);
  } else if (read_forks(*forks_)) {
    open_late_children(*forks_);
  }
  const std::vector<capture::ForkEvent> births = *std::exchange(first_births_, std::nullopt);
  std::set<Tid> born;
  for (const capture::ForkEvent& birth : births) born.insert(birth.tid);
  for (const capture::ForkEvent& birth : births) {
    const bool is_thread = birth.tid != main_thread(birth.pid);
    if (is_thread && !born.contains(birth.parent))
      describer.describe_exited(birth.pid, birth.parent);
  }
}

void TaskAttachment::on_launch() {
  if (exec_watch_) exec_watch_->check(notes_);
}

void TaskAttachment::on_all_hung_up() {
  on_launch();
  if (!os::procfs_matches_namespace()) return;
  // Apart from an exit, only an exec can make a task's events hang up.
  std::vector<Pid> targets(options_.target.processes.begin(), options_.target.processes.end());
  if (options_.target.launched) targets.push_back(*options_.target.launched);
  for (const Pid pid : targets) {
    const auto activity = os::thread_activity(main_thread(pid));
    const auto name = os::thread_name(pid, main_thread(pid));
    if (activity && !activity->exiting && name) notes_.add(events_removed_note(*name));
  }
}

void TaskAttachment::follow() {
  constexpr std::uint64_t kMostTicks = event::kLongestFork / capture::kTick;
  on_launch();
  if (!forks_) return;
  ForkTracker& forks = *forks_;
  std::vector<Tid> at_rest;
  // Each look reads a file for every doubtful thread, so the looks grow ever rarer.
  if (std::has_single_bit(++ticks_)) {
    for (const Tid tid : forks.doubtful()) {
      if (fork_check_.is_past_fork(tid)) at_rest.push_back(tid);
      pacer_.yield_if_due();
    }
  }
  if (read_forks(forks, at_rest)) open_late_children(forks);
  if (ticks_ < kMostTicks && !forks.doubtful().empty()) return;
  set_watching_forks(false);
  forks_.reset();
  fork_check_ = {};
  rings_.clear();
}

void TaskAttachment::open_late_children(ForkTracker& forks) {
  // Doubting each late thread's first child in turn would add a set of events to every generation
  // of threads that each start one successor. So the doubt ends after a few rounds.
  constexpr int kDoubtedRounds = 2;
  constexpr int kMostListings = 8;
  for (int listing = 0, clean = 0; clean < 2 && !requests_.stopping(); ++listing) {
    if (listing >= kMostListings && clean == 0) {
      notes_.add("the target starts tasks faster than they can be attached, so some may be missed");
      return;
    }
    std::vector<Tid> threads = threads_of(tasks_.processes);
    const std::size_t processes = tasks_.processes.size();
    read_forks(forks);
    std::erase_if(threads, [&](Tid tid) { return forks.covers(tid); });
    clean = threads.empty() && tasks_.processes.size() == processes ? clean + 1 : 0;
    if (threads.empty()) continue;
    opener_.reserve(threads.size() * cpus_.size());
    const bool doubted = late_rounds_++ < kDoubtedRounds;
    // The newest are the likeliest to start yet more.
    std::reverse(threads.begin(), threads.end());
    for (const Tid tid : threads) {
      opener_.open(sites_of(tid, rings_), Opener::Which::all, true, true);
      doubted ? forks.opened(tid) : forks.add_certain(tid);
      pacer_.yield_if_due();
    }
  }
}

std::vector<capture::ForkEvent> TaskAttachment::take_births() {
  std::mutex mutex;
  std::vector<capture::ForkEvent> births;
  readers_.on_each([&](capture::Reader& reader) {
    reader.flush();
    const auto own = reader.drainer().take_forks();
    const std::scoped_lock lock(mutex);
    births.insert(births.end(), own.begin(), own.end());
  });
  if (first_births_) first_births_->insert(first_births_->end(), births.begin(), births.end());
  return births;
}

bool TaskAttachment::read_forks(ForkTracker& forks, const std::vector<Tid>& at_rest) {
  std::set<Pid> uncovered = forks.update(take_births(), at_rest);
  const bool any = !uncovered.empty();
  tasks_.processes.merge(uncovered);
  return any;
}

void TaskAttachment::set_watching_forks(bool watch) {
  readers_.on_each([watch](capture::Reader& reader) { reader.drainer().watch_forks(watch); });
}

}  // namespace collect::attach
