#pragma once

#include <collect/options.h>

#include <map>
#include <set>

namespace collect::tasks {

/// The tasks that a target names.
struct Tasks {
  /// With all their threads.
  std::set<Pid> processes;
  /// Single threads, each with its process.
  std::map<Tid, Pid> threads;
};

/// Whether the target is made of tasks rather than CPUs.
bool names_tasks(const Target& target);

/// Whether the run may copy the memory behind the arguments of system calls.
inline bool copies_memory(const Options& options) {
  return options.system_calls &&
         options.system_calls->copy_memory.value_or(names_tasks(options.target));
}

/// Its CPUs, or nothing for a target of tasks.
std::optional<std::set<Cpu>> cpus_of(const Target& target);

/// The running tasks to attach to. Throws if one that is named does not exist.
Tasks find_tasks(const Target& target);

}  // namespace collect::tasks
