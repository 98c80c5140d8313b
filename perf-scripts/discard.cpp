// Drains a command's events and throws them away: the least that any recorder costs its workload.
//
//   collect-discard EVENT COMMAND...

#include <collect/collector.h>

#include <cstdio>

#include "tasks/command.h"

int main(int argc, char** argv) try {
  if (argc < 3) throw collect::UsageError("usage: collect-discard EVENT COMMAND...");
  collect::tasks::Command command({argv + 2, argv + argc}, false);
  collect::Options options;
  options.events = {{argv[1]}};
  options.target.launched = command.pid();
  options.output.enabled = false;
  collect::Collector collector(options);
  collector.start([&] { command.launch(); });
  return collector.wait().total.samples.lost() == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
