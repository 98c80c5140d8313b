#include "attach/machine_attachment.h"

#include "format/wait_events.h"
#include "os/procfs.h"
#include "os/scheduling.h"
#include "tasks/tasks.h"

namespace collect::attach {

MachineAttachment::MachineAttachment(const Options& options, const EventSet& events, Opener& opener)
    : target_(options.target),
      names_everyone_(options.off_cpu && tasks::names_tasks(target_)),
      events_(events),
      opener_(opener) {
  opener.observe_rings(
      [this](Cpu cpu, const capture::RingPair& rings) { cpus_.try_emplace(cpu, Watched{rings}); });
}

void MachineAttachment::begin(format::SynthesizedRecords& description) {
  opener_.reserve(cpus_.size());
  follow();
  // Only now, when the kernel reports each change, so that nothing falls in between.
  if (names_everyone_) describe_names(description);
}

void MachineAttachment::follow() {
  bpf::WaitPrograms* const programs = events_.wait_programs();
  for (auto& [cpu, watched] : cpus_) {
    if (!watched.fd.expired()) continue;
    for (const capture::Source& source : opener_.open_machine_wide(cpu, watched.rings)) {
      watched.fd = source.fd;
      const event::Event& event = events_.events()[source.event];
      if (event.attr.type != PERF_TYPE_SOFTWARE || event.attr.config != PERF_COUNT_SW_BPF_OUTPUT)
        continue;
      if (event.traces_calls) {
        events_.batched_capture()->programs->set_call_data_output(cpu, source.fd->get());
      } else if (event.name == format::kWaitSiteEvent) {
        programs->set_site_output(cpu, source.fd->get());
      } else {
        programs->set_stack_output(cpu, source.fd->get());
      }
    }
  }
}

void MachineAttachment::describe_names(format::SynthesizedRecords& description) const {
  if (!os::procfs_matches_namespace()) return;
  os::Pacer pacer;
  for (const Pid pid : os::list_processes()) {
    if (pid == target_.launched) continue;
    for (const Tid tid : os::list_threads(pid)) {
      if (auto name = os::thread_name(pid, tid))
        description.add(format::Comm{pid, tid, std::move(*name)});
      pacer.yield_if_due();
    }
  }
}

}  // namespace collect::attach
