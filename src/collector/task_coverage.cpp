#include "collector/task_coverage.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <thread>

#include "os/procfs.h"
#include "target/describe_tasks.h"

namespace collect::collector {
namespace {

using namespace std::chrono_literals;

std::vector<Tid> threads_of(const std::set<Pid>& processes) {
  std::vector<Tid> threads;
  for (const Pid pid : processes) {
    const auto own = os::list_threads(pid);
    threads.insert(threads.end(), own.begin(), own.end());
  }
  return threads;
}

}  // namespace

TaskCoverage::TaskCoverage(const Options& options, const EventSet& events, Opener& opener,
                           ReaderCrew& crew, const capture::Requests& requests,
                           Scheduling scheduling, os::Notes& notes)
    : options_(options),
      events_(events),
      opener_(opener),
      crew_(crew),
      requests_(requests),
      notes_(notes),
      tasks_(target::find_tasks(options.target)),
      first_threads_(options.target.launched ? std::vector{main_thread(*options.target.launched)}
                                             : threads_of(tasks_.processes)),
      // Offline CPUs too: a task's events can be opened there, and work once the CPU is back.
      cpus_(options.target.per_thread ? os::CpuSet{Cpu::any} : os::present_cpus()),
      factory_(
          options, events.events(), scheduling,
          options.target.per_thread ? first_threads_.size() + tasks_.threads.size() : cpus_.size(),
          options.target.per_thread ? 1 : first_threads_.size() + tasks_.threads.size(), notes) {}

void TaskCoverage::begin(format::Description& description) {
  opener_.reserve((first_threads_.size() + tasks_.threads.size()) * cpus_.size());
  if (!options_.target.per_thread) rings_ = factory_.map_cpus(cpus_, cpus_, false);
  attach();
  if (opened_ == 0) {
    throw Error(options_.target.user ? "none of that user's processes may be traced"
                                     : "the target ended before it could be recorded");
  }
  if (const auto& launched = options_.target.launched) {
    description.add(format::Comm{*launched, main_thread(*launched), "collect-exec"});
  }
  // Only now, when the kernel reports each change, so that nothing falls in between.
  target::TaskDescriber(description, events_.events()[events_.process_event()].attr)
      .describe(tasks_);
  if (!lineage_) rings_.clear();
}

void TaskCoverage::attach() {
  std::vector<Tid> single;
  for (const auto& [tid, pid] : tasks_.threads) single.push_back(tid);
  open_threads(single, false, false);
  if (!tasks_.processes.empty() && events_.events()[events_.process_event()].attr.inherit) {
    lineage_.emplace();
    crew_.on_each([](capture::Reader& reader) { reader.sieve().watch_births(true); });
  }
  open_threads(first_threads_, true, false);
  if (lineage_ && !cover_newcomers()) stop_following();
  if (!lineage_) return;
  // Give a fork that we have just interrupted the time to end.
  std::this_thread::sleep_for(1ms);
  if (gather_births() && !cover_newcomers()) stop_following();
}

void TaskCoverage::follow() {
  // Among thousands of busy threads, one that was interrupted in a fork can wait for seconds.
  constexpr std::uint64_t kMostTicks = 10s / capture::kTick;
  if (!lineage_) return;
  // Each look reads a file for every doubtful thread, so they grow ever rarer.
  const bool looks = std::has_single_bit(++ticks_);
  const bool gave_up =
      gather_births(looks ? threads_at_rest() : std::vector<Tid>{}) && !cover_newcomers();
  if (gave_up || ticks_ == kMostTicks || lineage_->doubtful().empty()) stop_following();
}

void TaskCoverage::stop_following() {
  crew_.on_each([](capture::Reader& reader) { reader.sieve().watch_births(false); });
  lineage_.reset();
  user_ticks_ = {};
  rings_.clear();
}

bool TaskCoverage::cover_newcomers() {
  constexpr auto kPatience = 5s;
  const auto deadline = Clock::now() + kPatience;
  // Twice, since a listing can pass over a thread while others exit.
  for (int clean_listings = 0; clean_listings < 2 && !requests_.stopping();) {
    std::vector<Tid> threads = threads_of(tasks_.processes);
    const bool more_processes = gather_births();
    std::erase_if(threads, [&](Tid tid) { return lineage_->covers(tid); });
    clean_listings = threads.empty() && !more_processes ? clean_listings + 1 : 0;
    if (clean_listings == 0 && Clock::now() > deadline) {
      notes_.add("the target starts tasks faster than they can be attached, so some may be missed");
      return false;
    }
    if (threads.empty()) continue;
    // The newest are the likeliest to start yet more.
    std::reverse(threads.begin(), threads.end());
    opener_.reserve(threads.size() * cpus_.size());
    open_threads(threads, true, true);
  }
  return true;
}

void TaskCoverage::open_threads(const std::vector<Tid>& threads, bool inherit, bool late) {
  constexpr std::size_t kThreadsPerGathering = 128;
  std::vector<Opener::Site> sites;
  for (std::size_t i = 0; i < threads.size(); ++i) {
    const Tid tid = threads[i];
    if (requests_.stopping() && opened_ > 0) return;
    if (lineage_ && lineage_->covers(tid)) continue;
    sites.clear();
    for (const auto& [cpu, rings] : rings_) sites.push_back({{tid, cpu}, rings});
    if (options_.target.per_thread) {
      RingPair own = factory_.map_one({tid}, true);
      if (!own.forward) continue;
      sites.push_back({{tid}, std::move(own)});
    }
    if (opener_.open(sites, Opener::Which::all, inherit, late)) ++opened_;
    if (lineage_) lineage_->opened(tid);
    // The sooner a thread's births count as certain, the fewer of its children are opened twice.
    if (lineage_ && (i % kThreadsPerGathering == 0 || i + 1 == threads.size())) gather_births();
    pacer_.breathe();
  }
}

bool TaskCoverage::gather_births(const std::vector<Tid>& at_rest) {
  std::mutex mutex;
  std::vector<capture::Birth> births;
  crew_.on_each([&](capture::Reader& reader) {
    reader.flush();
    const auto own = reader.sieve().take_births();
    const std::scoped_lock lock(mutex);
    births.insert(births.end(), own.begin(), own.end());
  });
  std::set<Pid> uncovered = lineage_->update(std::move(births), at_rest);
  const bool any = !uncovered.empty();
  tasks_.processes.merge(uncovered);
  return any;
}

std::vector<Tid> TaskCoverage::threads_at_rest() {
  std::vector<Tid> resting;
  for (const Tid tid : lineage_->doubtful()) {
    const auto activity = os::thread_activity(tid);
    const bool busy = activity && (activity->state == 'R' || activity->state == 'D');
    // Two ticks, since the first may be time from before that was only now booked.
    if (!busy || activity->user_ticks >
                     user_ticks_.try_emplace(tid, activity->user_ticks).first->second + 1) {
      resting.push_back(tid);
    }
    pacer_.breathe();
  }
  return resting;
}

}  // namespace collect::collector
