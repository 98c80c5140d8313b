#include <collect/collector.h>
#include <fmt/core.h>

#include <array>

#include "commands/subcommands.h"

namespace collect::tool {

int show_version(const Words& words) {
  bool build_options = false;
  Flags flags("version [--build-options]", "Print the version.");
  flags.flag("--build-options", "Also list the features, as perf does", build_options);
  const auto rest = flags.parse(words);
  if (!rest) return 0;
  if (!rest->empty()) throw UsageError("version takes no arguments");
  fmt::print("collect version {}\n", version());
  if (!build_options) return 0;
  // Tools that drive perf search these lines, in just this layout.
  constexpr std::array<std::pair<const char*, bool>, 7> kFeatures = {{
      {"dwarf", true},
      {"libelf", true},
      {"aio", true},
      {"io_uring", true},
      {"zstd", true},
      {"bpf", false},
      {"auxtrace", false},
  }};
  for (const auto& [name, present] : kFeatures)
    fmt::print("{:>22}: [ {} ]\n", name, present ? "on " : "OFF");
  return 0;
}

}  // namespace collect::tool
