#include "commands/subcommands.h"

namespace collect::tool {

int annotate(const Words& /*words*/) { throw UsageError("not written yet", "use another command"); }

}  // namespace collect::tool
