#include "count/counter_set.h"

#include <algorithm>
#include <array>

#include "attach/open_groups.h"
#include "event/configure.h"
#include "event/toggles.h"
#include "os/procfs.h"
#include "os/text.h"

namespace collect::count {
namespace {

std::map<Tid, Pid> threads_with_owners(const std::set<Pid>& processes) {
  std::map<Tid, Pid> threads;
  for (const Pid pid : processes) {
    for (const Tid tid : os::list_threads(pid)) threads[tid] = pid;
  }
  return threads;
}

}  // namespace

CounterSet::CounterSet(const event::Events& events, const Target& target, const tasks::Tasks& tasks,
                       os::Notes& notes)
    : events_(events), target_(target) {
  if (const auto cpus = tasks::cpus_of(target)) {
    for (const Cpu cpu : *cpus) open({{std::nullopt, cpu}}, false);
    for (const event::Event& event : events) {
      if (event.cpus && os::intersect(*event.cpus, *cpus).empty()) {
        notes.add(os::quote(event.name) + " exists on none of the counted CPUs");
      }
    }
  } else if (target.launched) {
    open({{main_thread(*target.launched)}, *target.launched}, true);
  } else {
    open_running(tasks, notes);
  }
  if (sites_.empty()) throw Error("the target ended before it could be counted");
}

void CounterSet::open_running(const tasks::Tasks& tasks, os::Notes& notes) {
  // A thread born meanwhile may or may not have inherited counters, and nothing tells which.
  // Opening it too could count it twice, so start again until no thread is born.
  constexpr int kTries = 8;
  for (int attempt = 1;; ++attempt) {
    sites_.clear();
    const std::map<Tid, Pid> threads = threads_with_owners(tasks.processes);
    for (const auto& [tid, pid] : threads) open({{tid}, pid}, true);
    const std::map<Tid, Pid> after = threads_with_owners(tasks.processes);
    if (!target_.inherit ||
        std::includes(threads.begin(), threads.end(), after.begin(), after.end())) {
      break;
    }
    if (attempt < kTries) continue;
    notes.add("the target kept starting threads during the attach, so some may not be counted");
    break;
  }
  for (const auto& [tid, pid] : tasks.threads) open({{tid}, pid}, false);
  for (Site& site : sites_) {
    site.thread_name =
        os::thread_name(site.process, site.place.thread.value_or(Tid{})).value_or("");
  }
}

void CounterSet::open(Site site, bool inherit) {
  const auto wanted = [&](std::size_t index) {
    return events_[index].supported && !event::is_counted_by_samples(events_[index]);
  };
  auto fds = attach::open_groups(events_, site.place, {inherit, target_.user.has_value(), wanted});
  if (!fds) return;
  site.fds = std::move(*fds);
  sites_.push_back(std::move(site));
}

void CounterSet::set_enabled(bool enabled) const {
  for (const Site& site : sites_) {
    bool has_leader = false;
    for (std::size_t i = 0; i < events_.size(); ++i) {
      if (!events_[i].is_member) has_leader = false;
      if (!site.fds[i] || std::exchange(has_leader, true)) continue;
      event::set_enabled(site.fds[i].get(), enabled);
    }
  }
}

void CounterSet::add_reading(const Site& site, std::size_t event, Count& count) {
  std::array<std::uint64_t, 3> words{};
  // A pinned event that found no counter reads as nothing.
  if (!site.fds[event] || ::read(site.fds[event].get(), words.data(), sizeof words) <= 0) return;
  const auto [value, enabled, running] = words;
  count.raw += value;
  count.scaled += event::scaled_count(value, enabled, running);
  count.enabled += std::chrono::nanoseconds(enabled);
  count.running += std::chrono::nanoseconds(running);
}

}  // namespace collect::count
