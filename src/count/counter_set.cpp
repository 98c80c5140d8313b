#include "count/counter_set.h"

#include <algorithm>
#include <span>

#include "attach/open_groups.h"
#include "event/configure.h"
#include "event/toggles.h"
#include "event/tool_events.h"
#include "os/procfs.h"
#include "os/text.h"

namespace collect::count {
namespace {

/// A pinned event that found no hardware counter reads as nothing.
std::optional<CounterSet::Reading> read_counter(const os::Fd& fd) {
  CounterSet::Reading reading;
  if (!fd || ::read(fd.get(), &reading, sizeof reading) <= 0) return std::nullopt;
  return reading;
}

std::string name_of_thread(Pid pid, Tid tid) { return os::thread_name(pid, tid).value_or(""); }

}  // namespace

CounterSet::CounterSet(const event::Events& events, const CountOptions& options,
                       const tasks::Tasks& tasks, os::Notes& notes)
    : events_(events),
      options_(options),
      counting_(options.target.launched && !options.start_paused) {
  const Target& target = options.target;
  if (const auto cpus = tasks::cpus_of(target)) {
    for (const Cpu cpu : *cpus) open_site({{std::nullopt, cpu}}, false);
    for (const event::Event& event : events) {
      if (event.cpus && os::intersect(*event.cpus, *cpus).empty()) {
        notes.add(os::quote(event.name) + " exists on none of the counted CPUs");
      }
    }
  } else if (target.launched) {
    open_site({{main_thread(*target.launched)}}, true);
  } else if (target.inherit && !tasks.processes.empty()) {
    attach::ProcessFamily family(tasks.processes);
    const auto result = attach::ProcessAttacher::attach(family, *this, notes);
    if (result.saw_births && !result.maybe_forking.empty()) {
      notes.add(
          "some threads got too little CPU time during the attach to show that they were "
          "not inside a fork; the child of such a fork is not counted");
    }
  } else {
    for (const Pid pid : tasks.processes) {
      for (const Tid tid : os::list_threads(pid))
        open_site({{tid}, name_of_thread(pid, tid)}, false);
    }
  }
  for (const auto& [tid, pid] : tasks.threads) open_site({{tid}, name_of_thread(pid, tid)}, false);
  if (sites_.empty()) {
    throw Error(ErrorKind::not_found, "the target ended before it could be counted", {}, ESRCH);
  }
}

bool CounterSet::open(Pid pid, Tid tid, bool /*may_have_inherited*/) {
  return open_site({{tid}, name_of_thread(pid, tid)}, true);
}

bool CounterSet::open_site(Site site, bool inherit) {
  const auto wanted = [&](std::size_t index) {
    return events_[index].supported && !event::is_counted_by_samples(events_[index]) &&
           !event::tool_event_of(events_[index]);
  };
  const bool skip_forbidden = options_.target.user.has_value();
  auto fds = attach::open_groups(events_, site.place, {inherit, skip_forbidden, wanted});
  if (!fds) return false;
  for (os::Fd& fd : *fds) site.counters.push_back({std::move(fd)});
  // Now, while no child has a copy that a later PERF_EVENT_IOC_ENABLE could miss.
  for_each_group(site, [&](int fd, std::size_t leader) {
    const perf_event_attr& attr = events_[leader].attr;
    if (attr.inherit && !attr.enable_on_exec && (!options_.start_paused || stays_enabled(leader))) {
      event::set_enabled(fd, true);
    }
  });
  const int key = site.place.thread ? number(*site.place.thread) : number(site.place.cpu);
  sites_.insert_or_assign(key, std::move(site));
  return true;
}

void CounterSet::for_each_group(const Site& site,
                                const std::function<void(int, std::size_t)>& visit) const {
  for (std::size_t first = 0; first < events_.size(); first = event::group_end(events_, first)) {
    for (std::size_t i = first; i < event::group_end(events_, first); ++i) {
      if (!site.counters[i].fd) continue;
      visit(site.counters[i].fd.get(), first);
      break;
    }
  }
}

bool CounterSet::stays_enabled(std::size_t leader) const {
  const auto group = std::span(events_).subspan(leader, event::group_end(events_, leader) - leader);
  return std::ranges::all_of(group, [](const event::Event& event) {
    const std::uint32_t type = event.attr.type;
    const bool needs_hardware = type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT;
    return !event.supported || (event.attr.inherit && !needs_hardware);
  });
}

bool CounterSet::needs_repeats() const {
  for (std::size_t first = 0; first < events_.size(); first = event::group_end(events_, first)) {
    if (events_[first].attr.inherit && !stays_enabled(first)) return true;
  }
  return false;
}

void CounterSet::set_counting(bool on) {
  const auto switch_groups = [&] {
    for (const auto& [key, site] : sites_) {
      for_each_group(site, [&](int fd, std::size_t leader) {
        if (on || !stays_enabled(leader)) event::set_enabled(fd, on);
      });
    }
  };
  // The reads are made while the groups are disabled, so that a group's members cover one span.
  if (!on) switch_groups();
  for (auto& [key, site] : sites_) {
    for (OpenCounter& counter : site.counters) {
      if (!on) counter.total = counted_so_far(counter);
      if (on && !counting_)
        counter.at_resume = read_counter(counter.fd).value_or(counter.at_resume);
    }
  }
  counting_ = on;
  if (on) switch_groups();
}

void CounterSet::repeat_switch() const {
  for (const auto& [key, site] : sites_) {
    for_each_group(site, [&](int fd, std::size_t leader) {
      if (!stays_enabled(leader)) event::set_enabled(fd, counting_);
    });
  }
}

void CounterSet::stop() {
  for (const auto& [key, site] : sites_) {
    for_each_group(site, [](int fd, std::size_t) { event::set_enabled(fd, false); });
  }
  set_counting(false);
}

CounterSet::Reading CounterSet::counted_so_far(const OpenCounter& counter) const {
  Reading sum = counter.total;
  const auto now = counting_ ? read_counter(counter.fd) : std::nullopt;
  if (!now) return sum;
  // Older kernels count an exiting child twice for a moment, so a count can seem to fall.
  const auto increase = [](std::uint64_t from, std::uint64_t to) {
    return to - std::min(from, to);
  };
  sum.value += increase(counter.at_resume.value, now->value);
  sum.enabled_ns += increase(counter.at_resume.enabled_ns, now->enabled_ns);
  sum.running_ns += increase(counter.at_resume.running_ns, now->running_ns);
  return sum;
}

void CounterSet::add_count(const Site& site, std::size_t event, Count& count) const {
  const auto [value, enabled, running] = counted_so_far(site.counters[event]);
  count.raw += value;
  count.scaled += event::scaled_count(value, enabled, running);
  count.enabled += std::chrono::nanoseconds(enabled);
  count.running += std::chrono::nanoseconds(running);
}

}  // namespace collect::count
