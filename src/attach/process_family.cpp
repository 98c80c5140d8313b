#include "attach/process_family.h"

#include <algorithm>

#include "os/procfs.h"

namespace collect::attach {

ProcessFamily::ProcessFamily(std::set<Pid> processes) : processes_(std::move(processes)) {
  for (const Pid pid : os::list_processes()) seen_.insert(pid);
}

void ProcessFamily::add_new_children() {
  for (const Pid pid : os::list_processes()) {
    if (!seen_.insert(pid).second) continue;
    const auto status = os::task_status(main_thread(pid));
    if (status && processes_.contains(status->parent)) processes_.insert(pid);
  }
}

std::vector<ProcessFamily::Thread> ProcessFamily::list_threads() {
  add_new_children();
  std::vector<Thread> threads;
  for (auto process = processes_.begin(); process != processes_.end();) {
    const std::vector<Tid> tids = os::list_threads(*process);
    for (const Tid tid : tids) threads.push_back({*process, tid});
    process = tids.empty() ? processes_.erase(process) : std::next(process);
  }
  std::reverse(threads.begin(), threads.end());
  return threads;
}

}  // namespace collect::attach
