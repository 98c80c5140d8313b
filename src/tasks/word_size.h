#pragma once

#include <algorithm>
#include <iterator>

#include "tasks/task_table.h"

namespace collect::tasks {

/// Whether the task runs a 32-bit program on a 64-bit kernel. No record says so, but only such a
/// program has its vDSO below 4 GiB. `task` may be null.
inline bool is_compat(const Task* task) {
  if (task == nullptr || !task->space || sizeof(long) != 8) return false;
  const auto& maps = task->space->maps;
  // Downwards, since the vDSO is among the highest maps.
  return std::any_of(std::make_reverse_iterator(maps.upper_bound(UINT32_MAX)), maps.rend(),
                     [](const auto& entry) { return entry.second->path == "[vdso]"; });
}

}  // namespace collect::tasks
