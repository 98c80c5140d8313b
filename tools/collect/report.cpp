#include <collect/error.h>

#include "subcommands.h"

namespace collect::tool {

int report(const Words& /*words*/) { throw UsageError("this command is not built yet"); }

}  // namespace collect::tool
