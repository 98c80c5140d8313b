#include "tasks/tasks.h"

#include <collect/error.h>
#include <fmt/core.h>
#include <unistd.h>

#include "event/advice.h"
#include "os/cpus.h"
#include "os/procfs.h"

namespace collect::tasks {
namespace {

Pid process_of(Tid tid, std::string_view kind) {
  const auto status = os::task_status(tid);
  if (!status) {
    throw Error(ErrorKind::not_found, fmt::format("there is no {} {}", kind, number(tid)),
                "check the number with `ps -eL`", ESRCH);
  }
  return status->process;
}

}  // namespace

bool names_tasks(const Target& target) {
  return !target.processes.empty() || !target.threads.empty() || target.user || target.launched;
}

std::optional<std::set<Cpu>> cpus_of(const Target& target) {
  if (names_tasks(target)) return std::nullopt;
  return target.cpus.empty() ? os::online_cpus() : target.cpus;
}

Tasks find_tasks(const Target& target) {
  Tasks tasks;
  if (target.processes.empty() && target.threads.empty() && !target.user) return tasks;
  if (!os::procfs_matches_namespace()) {
    throw Error(ErrorKind::unsupported,
                "/proc does not belong to this pid namespace, so its tasks cannot be listed",
                event::advice::procfs());
  }
  for (const Pid pid : target.processes) {
    tasks.processes.insert(process_of(main_thread(pid), "process"));
  }
  if (target.user) {
    for (const Pid pid : os::list_processes()) {
      const auto status = os::task_status(main_thread(pid));
      if (status && status->user == *target.user && number(pid) != ::getpid()) {
        tasks.processes.insert(pid);
      }
    }
    if (tasks.processes.empty()) {
      throw Error(ErrorKind::not_found, fmt::format("user {} has no processes", *target.user));
    }
  }
  for (const Tid tid : target.threads) {
    const Pid pid = process_of(tid, "thread");
    if (!tasks.processes.contains(pid)) tasks.threads[tid] = pid;
  }
  return tasks;
}

}  // namespace collect::tasks
