#include "commands/subcommands.h"
#include "session/session.h"

namespace collect::tool {

int record(const Words& words) {
  Flags flags("record [OPTIONS] [--] [COMMAND...]",
              "Record perf events into a perf.data file. With a target, COMMAND is only a timer.");
  auto request = parse_capture_flags(flags, words, true);
  return request ? run_session(std::move(*request), nullptr) : 0;
}

}  // namespace collect::tool
