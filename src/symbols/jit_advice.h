#pragma once

#include <string>

#include "tasks/task_table.h"

namespace collect::symbols {

/// The warning for a process whose generated code has no names. It has the flag of the runtime that
/// the process has mapped.
std::string unnamed_code_warning(const tasks::AddressSpace& space);

}  // namespace collect::symbols
