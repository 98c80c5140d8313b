#pragma once

#include "format/schema.h"
#include "tasks/task_table.h"

namespace collect::decode {

/// By id.
using CgroupPaths = std::unordered_map<std::uint64_t, std::string>;

/// A sample, with the tasks and maps as they were when it was taken.
struct SampleView {
  std::size_t event;
  const format::Sample& sample;
  const tasks::TaskTable& tasks;
  const CgroupPaths* cgroups = nullptr;

  /// The path of its cgroup; empty if that was not recorded.
  [[nodiscard]] std::string_view cgroup() const;
  /// Any bytes that the thread chose; empty if the name is not known.
  [[nodiscard]] std::string_view thread_name() const;
  /// The sampled thread, or else its process's main thread. Null if neither is known.
  [[nodiscard]] const tasks::Task* task() const;
  /// Calls `visit(address, in_kernel)` for each frame of the call chain, innermost first.
  void for_each_frame(auto&& visit) const {
    bool in_kernel = sample.in_kernel;
    bool user_part = false;
    for (std::size_t at = 0; at < sample.callchain.size(); at += 8) {
      const auto address = format::load<std::uint64_t>(&sample.callchain[at]);
      if (address < PERF_CONTEXT_MAX) {
        visit(address, in_kernel);
      } else if (user_part) {
        // The user frames come last. A marker among them is garbage from a stack that has no frame
        // pointers, and so is what follows.
        return;
      } else {
        user_part = address == PERF_CONTEXT_USER;
        in_kernel = !user_part;
      }
    }
  }
};

/// The name of a thread in `tasks`; empty if it is not known.
std::string_view thread_name(const tasks::TaskTable& tasks, Tid thread);

/// The CPU that a record's id stands for, or else the CPU in its stamp.
Cpu cpu_by_id(const format::EventDescription& event, const format::Stamp& stamp);
/// The CPU in a record's stamp, or else the CPU that its id stands for.
inline Cpu cpu_of(const format::EventDescription& event, const format::Stamp& stamp) {
  return stamp.cpu != Cpu::any ? stamp.cpu : cpu_by_id(event, stamp);
}

/// A map's name as perf shows it.
std::string_view name_of(const format::Mmap* map);

}  // namespace collect::decode
