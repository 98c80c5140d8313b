#include "attach/cpu_attachment.h"

#include <fmt/core.h>

#include "event/advice.h"
#include "os/procfs.h"
#include "os/text.h"
#include "tasks/describe_tasks.h"

namespace collect::attach {

CpuAttachment::CpuAttachment(const Options& options, const EventSet& events, Opener& opener,
                             Scheduling scheduling, os::Notes& notes)
    : events_(events),
      opener_(opener),
      notes_(notes),
      synthesis_(options.synthesis),
      sampled_(options.target.cpus.empty() ? os::possible_cpus() : options.target.cpus),
      possible_(os::possible_cpus()),
      factory_(options, events.events(), scheduling,
               os::intersect(sampled_, os::online_cpus()).size(), 1, notes) {}

void CpuAttachment::begin(format::SynthesizedRecords& description) {
  for (const event::Event& event : events_.events()) {
    if (event.cpus && os::intersect(*event.cpus, sampled_).empty()) {
      notes_.add(os::quote(event.name) + " exists on none of the recorded CPUs");
    }
  }
  const os::CpuSet online = os::online_cpus();
  opener_.reserve(online.size());
  rings_ = factory_.map_cpus(online, sampled_, true);
  // From here on the kernel reports each change, so nothing falls between it and the description.
  for (const auto& [cpu, rings] : rings_) {
    if (open(cpu, Opener::Which::process_records)) open_.insert(cpu);
  }
  if (os::procfs_matches_namespace()) {
    const auto processes = os::list_processes();
    tasks::TaskDescriber(description, events_.events()[events_.process_event()].attr, synthesis_)
        .describe({{processes.begin(), processes.end()}, {}});
  } else {
    notes_.add(
        "/proc does not belong to this pid namespace, so tasks that already run get no names or "
        "symbols; " +
        event::advice::procfs());
  }
  if (os::in_nested_pid_namespace()) {
    // The kernel gives each task outside the namespace the pid of the idle task.
    const std::string name = "[idle/outside]";
    description.add(format::Comm{Pid{0}, Tid{0}, name});
    notes_.add("tasks outside this pid namespace all have pid 0, as idle time has, and appear as " +
               name + " with no user symbols; run collect outside it to tell them apart");
  }
  os::Pacer pacer;
  for (const Cpu cpu : os::intersect(open_, sampled_)) {
    open(cpu, Opener::Which::others);
    pacer.yield_if_due();
  }
}

void CpuAttachment::follow() {
  for (const auto& [cpu, rings] : rings_) {
    if (!rings.forward->abandoned().exchange(false)) continue;
    open_.erase(cpu);
    notes_.add(fmt::format("CPU {} went offline", number(cpu)));
  }
  if (open_.size() == possible_.size()) return;
  for (const Cpu cpu : os::subtract(os::intersect(os::online_cpus(), possible_), open_)) {
    const bool sampled = sampled_.contains(cpu);
    if (!rings_.contains(cpu)) {
      capture::RingPair rings = factory_.map_one({std::nullopt, cpu}, sampled);
      if (!rings.forward) continue;
      rings_[cpu] = std::move(rings);
    }
    if (!open(cpu, sampled ? Opener::Which::all : Opener::Which::process_records)) continue;
    open_.insert(cpu);
    notes_.add(fmt::format("CPU {} came online, and is recorded from now on", number(cpu)));
  }
}

bool CpuAttachment::open(Cpu cpu, Opener::Which which) {
  const Opener::Site site{{std::nullopt, cpu}, rings_.at(cpu)};
  return opener_.open({&site, 1}, which, true, false);
}

}  // namespace collect::attach
