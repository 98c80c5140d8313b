#include "attach/task_attachment.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <thread>

#include "event/repeats.h"
#include "os/procfs.h"
#include "tasks/describe_tasks.h"

namespace collect::attach {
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
      factory_(
          options, events.events(), scheduling,
          options.target.per_thread ? first_threads_.size() + tasks_.threads.size() : cpus_.size(),
          options.target.per_thread ? 1 : first_threads_.size() + tasks_.threads.size(), notes) {}

void TaskAttachment::begin(format::SynthesizedRecords& description) {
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
  tasks::TaskDescriber(description, events_.events()[events_.process_event()].attr)
      .describe(tasks_);
  if (!forks_) rings_.clear();
}

void TaskAttachment::attach() {
  std::vector<Tid> single;
  for (const auto& [tid, pid] : tasks_.threads) single.push_back(tid);
  open_threads(single, false, false);
  if (!tasks_.processes.empty() && events_.events()[events_.process_event()].attr.inherit) {
    forks_.emplace();
    readers_.on_each([](capture::Reader& reader) { reader.drainer().watch_forks(true); });
  }
  open_threads(first_threads_, true, false);
  if (forks_ && !cover_newcomers()) stop_following();
  if (!forks_) return;
  // Give a fork that we have just interrupted the time to end.
  std::this_thread::sleep_for(1ms);
  if (gather_forks() && !cover_newcomers()) stop_following();
}

void TaskAttachment::follow() {
  constexpr std::uint64_t kMostTicks = event::kLongestFork / capture::kTick;
  if (!forks_) return;
  // Each look reads a file for every doubtful thread, so they grow ever rarer.
  const bool looks = std::has_single_bit(++ticks_);
  const bool gave_up =
      gather_forks(looks ? threads_at_rest() : std::vector<Tid>{}) && !cover_newcomers();
  if (gave_up || ticks_ == kMostTicks || forks_->doubtful().empty()) stop_following();
}

void TaskAttachment::stop_following() {
  readers_.on_each([](capture::Reader& reader) { reader.drainer().watch_forks(false); });
  forks_.reset();
  user_ticks_ = {};
  rings_.clear();
}

bool TaskAttachment::cover_newcomers() {
  constexpr auto kPatience = 5s;
  const auto deadline = Clock::now() + kPatience;
  // Twice, since a listing can pass over a thread while others exit.
  for (int clean_listings = 0; clean_listings < 2 && !requests_.stopping();) {
    std::vector<Tid> threads = threads_of(tasks_.processes);
    const bool more_processes = gather_forks();
    std::erase_if(threads, [&](Tid tid) { return forks_->covers(tid); });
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

void TaskAttachment::open_threads(const std::vector<Tid>& threads, bool inherit, bool late) {
  constexpr std::size_t kThreadsPerGathering = 128;
  std::vector<Opener::Site> sites;
  for (std::size_t i = 0; i < threads.size(); ++i) {
    const Tid tid = threads[i];
    if (requests_.stopping() && opened_ > 0) return;
    if (forks_ && forks_->covers(tid)) continue;
    sites.clear();
    for (const auto& [cpu, rings] : rings_) sites.push_back({{tid, cpu}, rings});
    if (options_.target.per_thread) {
      capture::RingPair own = factory_.map_one({tid}, true);
      if (!own.forward) continue;
      sites.push_back({{tid}, std::move(own)});
    }
    if (opener_.open(sites, Opener::Which::all, inherit, late)) ++opened_;
    if (forks_) forks_->opened(tid);
    // The sooner a thread's births count as certain, the fewer of its children are opened twice.
    if (forks_ && (i % kThreadsPerGathering == 0 || i + 1 == threads.size())) gather_forks();
    pacer_.yield_if_due();
  }
}

bool TaskAttachment::gather_forks(const std::vector<Tid>& at_rest) {
  std::mutex mutex;
  std::vector<capture::ForkEvent> births;
  readers_.on_each([&](capture::Reader& reader) {
    reader.flush();
    const auto own = reader.drainer().take_forks();
    const std::scoped_lock lock(mutex);
    births.insert(births.end(), own.begin(), own.end());
  });
  std::set<Pid> uncovered = forks_->update(std::move(births), at_rest);
  const bool any = !uncovered.empty();
  tasks_.processes.merge(uncovered);
  return any;
}

std::vector<Tid> TaskAttachment::threads_at_rest() {
  std::vector<Tid> resting;
  for (const Tid tid : forks_->doubtful()) {
    const auto activity = os::thread_activity(tid);
    const bool busy = activity && (activity->state == 'R' || activity->state == 'D');
    // Two ticks, since the first may be time from before that was only now booked.
    if (!busy || activity->user_ticks >
                     user_ticks_.try_emplace(tid, activity->user_ticks).first->second + 1) {
      resting.push_back(tid);
    }
    pacer_.yield_if_due();
  }
  return resting;
}

}  // namespace collect::attach
