#pragma once

#include "tasks/task_table.h"

namespace collect::decode {

/// Each of several files starts by describing the tasks, most of which `tasks` knows from the files
/// before. Returns false for such a record that tells nothing new. Of an exec that is known, only
/// the name is left.
bool keep_only_news(format::ProcessRecord& record, std::uint64_t time,
                    const tasks::TaskTable& tasks);

}  // namespace collect::decode
