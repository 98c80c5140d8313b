#include "tasks/target_threads.h"

#include <utility>

#include "os/fd.h"
#include "os/files.h"
#include "os/procfs.h"
#include "os/text.h"

namespace collect::tasks {
namespace {

/// As for a perf event, a cgroup includes those below it.
void add_cgroup_threads(int directory, std::map<Tid, Pid>& threads) {
  auto text = os::read_file("cgroup.threads", directory);
  if (!text) text = os::read_file("tasks", directory);
  const std::string lines = text.value_or("");
  for (const std::string_view line : os::split(lines, '\n')) {
    const Tid tid{os::parse_integer<int>(line).value_or(0)};
    if (const auto status = os::task_status(tid)) threads[tid] = status->process;
  }
  for (const std::string& name : os::list_directory(".", directory)) {
    const os::Fd below = os::Fd::open(name, O_RDONLY | O_DIRECTORY, directory);
    if (below) add_cgroup_threads(below.get(), threads);
  }
}

}  // namespace

TargetThreads::TargetThreads(const Target& target, int cgroup_fd)
    : names_tasks_(names_tasks(target)),
      follows_children_(target.inherit),
      cgroup_fd_(cgroup_fd),
      named_(find_tasks(target)) {
  if (!names_tasks_) return;
  if (target.launched) named_.processes.insert(*target.launched);
  if (follows_children_) {
    const std::vector<Pid> all = os::list_processes();
    earlier_.insert(all.begin(), all.end());
    return;
  }
  for (const Pid pid : std::exchange(named_.processes, {})) {
    for (const Tid tid : os::list_threads(pid)) named_.threads[tid] = pid;
  }
}

std::map<Tid, Pid> TargetThreads::list() const {
  std::map<Tid, Pid> threads;
  if (!os::procfs_matches_namespace()) return threads;
  const auto add_threads = [&](const auto& processes) {
    for (const Pid pid : processes) {
      for (const Tid tid : os::list_threads(pid)) threads[tid] = pid;
    }
  };
  if (cgroup_fd_ >= 0) {
    add_cgroup_threads(cgroup_fd_, threads);
  } else if (names_tasks_) {
    threads = named_.threads;
    add_threads(with_descendants());
  } else {
    add_threads(os::list_processes());
  }
  return threads;
}

std::set<Pid> TargetThreads::with_descendants() const {
  std::set<Pid> family = named_.processes;
  if (family.empty()) return family;
  std::multimap<Pid, Pid> children;
  for (const Pid pid : os::list_processes()) {
    if (earlier_.contains(pid)) continue;
    if (const auto status = os::task_status(main_thread(pid)))
      children.emplace(status->parent, pid);
  }
  for (std::vector<Pid> parents(family.begin(), family.end()); !parents.empty();) {
    const auto [first, last] = children.equal_range(parents.back());
    parents.pop_back();
    for (auto child = first; child != last; ++child) {
      if (family.insert(child->second).second) parents.push_back(child->second);
    }
  }
  return family;
}

}  // namespace collect::tasks
