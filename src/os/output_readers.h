#pragma once

#include <collect/ids.h>

#include <set>

namespace collect::os {

/// The processes that our standard output flows through: the readers of its pipe or the owner of
/// its terminal, and the processes that read those in turn.
std::set<Pid> find_output_readers();

}  // namespace collect::os
