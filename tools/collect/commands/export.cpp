#include "commands/subcommands.h"

namespace collect::tool {

int export_recording(const Words& /*words*/) {
  throw UsageError("not written yet", "use another command");
}

}  // namespace collect::tool
