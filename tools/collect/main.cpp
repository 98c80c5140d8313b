#include <cxxabi.h>
#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <typeinfo>

#include "commands/subcommands.h"
#include "flags/perf_commands.h"
#include "os/out_of_memory.h"
#include "os/text.h"
#include "tasks/command.h"
#include "ui/console.h"

namespace collect::tool {
namespace {

struct Subcommand {
  std::string_view name;
  int (*run)(const Words&);
  std::string_view purpose;
};

constexpr std::array kSubcommands = {
    Subcommand{"record", record, "Record perf events into a perf.data file"},
    Subcommand{"trace", trace, "Print events, or system calls, as they happen"},
    Subcommand{"stat", count_events, "Count events"},
    Subcommand{"top", top, "Show the hottest functions, live"},
    Subcommand{"report", tool::report, "Show a recording's hottest functions, or a flame graph"},
    Subcommand{"why", why, "Show where threads' time went, and who made them wait"},
    Subcommand{"sched", sched, "Record the scheduler, and show its delays, as perf sched does"},
    Subcommand{"script", script, "Print a recording's samples in time order"},
    Subcommand{"diff", diff, "Compare two recordings, function by function"},
    Subcommand{"annotate", annotate, "Show a function's source, with each line's share"},
    Subcommand{"export", export_recording, "Convert a recording to Perfetto, pprof or CSV"},
    Subcommand{"info", info, "Show what a recording holds"},
    Subcommand{"evlist", evlist, "List a recording's events"},
    Subcommand{"buildid-list", buildid_list, "List the build ids of a recording's binaries"},
    Subcommand{"repair", repair, "Make a finished copy of a killed recording"},
    Subcommand{"archive", archive, "Gather the binaries that a recording needs"},
    Subcommand{"cache", cache, "Show, fill or prune the cache of recorded binaries"},
    Subcommand{"list", list, "List this machine's events"},
    Subcommand{"doctor", doctor, "Show what this user can record here"},
    Subcommand{"version", show_version, "Print the version"},
};

void print_usage(std::FILE* to) {
  fmt::print(to, "Usage: collect COMMAND [OPTIONS]\n\n");
  for (const Subcommand& each : kSubcommands)
    fmt::print(to, "  {:<14}{}\n", each.name, each.purpose);
  fmt::print(to, "\n`collect COMMAND --help` lists its options.\n");
}

/// A closed standard descriptor would be given to the next file that we open, such as the output.
void fill_standard_descriptors() {
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDONLY | O_CLOEXEC);
  }
}

/// An allocation can also fail where nothing may be thrown, as in a destructor.
void report_fatal_allocation_failures() {
  static const std::terminate_handler kUsual = std::get_terminate();
  std::set_terminate([] {
    const std::type_info* thrown = abi::__cxa_current_exception_type();
    if (thrown == nullptr || *thrown != typeid(std::bad_alloc)) kUsual();
    // A fixed text, since there is no memory to compose one.
    std::fputs("collect: error: out of memory\ncollect: fix: raise `ulimit -v`, if it is set\n",
               stderr);
    std::_Exit(kExitFailure);
  });
}

int dispatch(Words words) {
  // collect never starts a pager.
  while (!words.empty() && words[0] == "--no-pager") words.erase(words.begin());
  if (words.size() == 2 && (words[0] == "help" || words[0] == "--help"))
    words = {words[1], "--help"};
  if (words.empty() || words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    print_usage(words.empty() ? stderr : stdout);
    return words.empty() ? kExitUsage : 0;
  }
  if (words[0] == "--version" || words[0] == "-v") words[0] = "version";
  if (words[0] == "-vv") words = {"version", "--build-options"};
  Words names;
  for (const Subcommand& each : kSubcommands) {
    if (each.name == words[0]) return each.run({words.begin() + 1, words.end()});
    names.emplace_back(each.name);
  }
  if (words[0] == "--list-cmds" || words[0] == "--list-opts") {
    const char* options = "--help --version --no-pager --list-cmds --list-opts";
    fmt::print("{}\n", words[0] == "--list-cmds" ? os::join(names, " ") : options);
    return 0;
  }
  refuse_perf_command(words[0]);
  const std::string near = os::suggest(words[0], names);
  throw UsageError("unknown command " + os::quote(words[0]),
                   near.empty() ? "the commands are " + os::join(names, ", ") : near);
}

int run(Words words) {
  try {
    fill_standard_descriptors();
    report_fatal_allocation_failures();
    const int status = dispatch(std::move(words));
    if (std::fflush(stdout) != 0) os::throw_errno("cannot write to standard output");
    return status;
  } catch (const tasks::LaunchError& error) {
    Console().error(error);
    return error.exit_status();
  } catch (const UsageError& error) {
    Console().error(error);
    return kExitUsage;
  } catch (const std::exception& error) {
    Console().error(os::to_error(error));
  }
  return kExitFailure;
}

}  // namespace
}  // namespace collect::tool

int main(int argc, char** argv) { return collect::tool::run({argv + 1, argv + argc}); }
