#include "event/window_events.h"

#include <collect/error.h>
#include <fmt/core.h>

#include <algorithm>

#include "event/advice.h"
#include "event/toggles.h"
#include "os/text.h"

namespace collect::event {
namespace {

/// Context switches and exits. A sample reads only the counters of its own thread and CPU, so a
/// thread's counts must also be read whenever it leaves a CPU. Throws if that cannot be sampled.
Events switch_and_exit_events(const AttachMode& attachment, const KernelSupport& support,
                              Lookup& lookup) {
  if (!attachment.cpu_wide && attachment.inherit && !support.inherited_reads) {
    throw Error(ErrorKind::unsupported, "that takes Linux 6.12 if new threads are followed",
                "use `Target::inherit = false`, `Target::threads` or `Target::cpus`");
  }
  if (!support.kernel_samples) {
    throw Error(ErrorKind::permission, "that takes samples of context switches",
                advice::paranoid(1));
  }
  if (attachment.cpu_wide) return lookup.resolve({{"context-switches"}});
  return lookup.resolve({{"context-switches"}, {"sched:sched_process_exit"}});
}

/// One set for each kind of core that has events of its own, and one for any other CPUs.
std::vector<std::optional<os::CpuSet>> cpu_classes(const Events& events) {
  std::vector<std::optional<os::CpuSet>> classes;
  os::CpuSet rest = os::possible_cpus();
  for (const Event& event : events) {
    if (!event.cpus || std::count(classes.begin(), classes.end(), event.cpus) != 0) continue;
    if (os::intersect(rest, *event.cpus) != *event.cpus) {
      throw UsageError(os::quote(event.name) + " cannot be read together with the other events",
                       "toggle the events of one PMU at a time");
    }
    classes.push_back(event.cpus);
    rest = os::subtract(rest, *event.cpus);
  }
  if (classes.empty()) return {std::nullopt};
  if (!rest.empty()) classes.emplace_back(rest);
  return classes;
}

Events as_groups(const Events& events) {
  Events groups;
  for (const auto& cpus : cpu_classes(events)) {
    const std::size_t leader = groups.size();
    for (const Event& event : events) {
      if (event.cpus && event.cpus != cpus) continue;
      Event& member = groups.emplace_back(event);
      member.is_member = groups.size() > leader + 1;
      member.cpus = cpus;
      member.cgroup = events.back().cgroup;
      member.outlasts_pauses = true;
      // A group that took turns on the PMU would miss triggers.
      member.attr.pinned = !member.is_member;
    }
  }
  return groups;
}

}  // namespace

Events window_events(const Events& counted, const AttachMode& attachment,
                     const KernelSupport& support, Lookup& lookup) {
  Events triggers;
  Events toggled;
  for (std::size_t i = 0; i < counted.size(); ++i) {
    Event event = counted[i];
    if (!event.supported || event.toggling == Toggling{}) continue;
    event.counts_for = is_counted_by_samples(event) ? std::optional(i) : std::nullopt;
    event.is_member = event.overrides.most_precise = event.overrides.reads_counts = false;
    event.outlasts_pauses = event.toggling.is_trigger();
    event.attr.read_format = 0;
    if (!event.toggling.is_trigger()) event.overrides.period = 1;
    (event.toggling.is_trigger() ? triggers : toggled).push_back(std::move(event));
  }
  // A hit reaches a group's last members first. With the toggled events last, a hit that is both
  // counted and a trigger is therefore included in that trigger's reading.
  Events events = std::move(triggers);
  events.insert(events.end(), toggled.begin(), toggled.end());
  if (std::none_of(events.begin(), events.end(), [](const Event& e) { return e.counts_for; })) {
    return {};
  }

  Events readers;
  try {
    readers = switch_and_exit_events(attachment, support, lookup);
  } catch (const Error& obstacle) {
    for (Event& event : events) {
      event.use = Event::Use::weighed_samples;
      if (event.toggling.controlled_by == 0 ||
          (counts_hits(event) && event.overrides.period.value_or(1) == 1)) {
        continue;
      }
      throw Error(obstacle.kind(),
                  fmt::format("cannot count {} between triggers: {}", os::quote(event.name),
                              obstacle.what()),
                  obstacle.fix());
    }
    return events;
  }
  for (Event& event : readers) event.overrides.period = 1;
  events.insert(events.begin(), readers.begin(), readers.end());
  for (Event& event : events) {
    const bool silent = event.counts_for && !event.toggling.is_trigger();
    event.use = silent ? Event::Use::group_count : Event::Use::group_reads;
    if (event.toggling != Toggling{} && event.cgroup != events.back().cgroup) {
      throw UsageError("toggled events and triggers are counted together, and so in one cgroup",
                       "give `Target::cgroups` a single name");
    }
  }
  return as_groups(events);
}

}  // namespace collect::event
