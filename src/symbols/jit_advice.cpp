#include "symbols/jit_advice.h"

#include <fmt/core.h>

#include <array>

#include "os/text.h"

namespace collect::symbols {
namespace {

struct JitRuntime {
  /// How the name of its program or library starts.
  std::string_view file;
  std::string_view name;
  std::string_view advice;
};

constexpr std::string_view kNodeAdvice = "run it with `--perf-basic-prof`";
constexpr std::string_view kPythonAdvice = "run it with `-X perf`";
/// Libraries come first, since they may be embedded in one of the programs.
constexpr auto kJitRuntimes = std::to_array<JitRuntime>({
    {"libjvm.so", "Java",
     "run it with `-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit`, or run `jcmd PID "
     "Compiler.perfmap`"},
    {"libcoreclr.so", ".NET", "run it with DOTNET_PerfMapEnabled=1"},
    {"libnode.so", "Node", kNodeAdvice},
    {"libpython3", "Python", kPythonAdvice},
    {"node", "Node", kNodeAdvice},
    {"python3", "Python", kPythonAdvice},
    {"beam.smp", "Erlang", "run it with +JPperf true"},
});

}  // namespace

std::string unnamed_code_warning(const tasks::AddressSpace& space) {
  for (const JitRuntime& runtime : kJitRuntimes) {
    for (const auto& [start, map] : space.maps) {
      if (!std::string_view(map->path).substr(map->path.rfind('/') + 1).starts_with(runtime.file)) {
        continue;
      }
      return fmt::format("no names for the code that {} generated; {}", runtime.name,
                         runtime.advice);
    }
  }
  return fmt::format(
      "no names for the code that {} generated; have it write /tmp/perf-PID.map or a jitdump",
      space.program ? os::quote(space.program->path) : "a program");
}

}  // namespace collect::symbols
