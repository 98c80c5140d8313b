#include "commands/sched_record.h"

#include "event/tracefs.h"
#include "session/session.h"

namespace collect::tool {
namespace {

/// The events of `perf sched record`.
std::vector<EventRequest> scheduler_events() {
  std::vector<EventRequest> events;
  event::Tracefs tracefs;
  // The last three exist only on kernels with CONFIG_SCHEDSTATS.
  for (const char* name : {"sched_switch", "sched_stat_runtime", "sched_process_fork",
                           "sched_wakeup_new", "sched_migrate_task", "sched_waking",
                           "sched_stat_wait", "sched_stat_sleep", "sched_stat_iowait"}) {
    for (const event::Tracepoint& found : tracefs.find("sched", name)) {
      events.push_back({found.full_name()});
    }
  }
  if (events.empty())
    throw Error(ErrorKind::unsupported, "this kernel has no scheduler tracepoints");
  return events;
}

}  // namespace

int record_schedule(const Words& words) {
  Flags flags("sched record [OPTIONS] [--] [COMMAND...]",
              "Record the scheduler's events on all CPUs. COMMAND is only a timer.");
  auto request = parse_capture_flags(flags, words, true);
  if (!request) return 0;
  Options& options = request->options;
  if (options.off_cpu) {
    throw UsageError("`sched record` takes no stacks of waits and no spans",
                     "use `collect record --off-cpu`, whose files `collect sched` also reads");
  }
  const std::vector<EventRequest> events = scheduler_events();
  options.events.insert(options.events.begin(), events.begin(), events.end());
  options.output.command_line.insert(options.output.command_line.begin() + 1, "sched");
  request->command_is_target = false;
  return run_session(std::move(*request), nullptr);
}

}  // namespace collect::tool
