#include <collect/error.h>

#include "analysis/syscall_printer.h"
#include "console.h"
#include "os/output_readers.h"
#include "reading.h"
#include "session.h"
#include "subcommands.h"
#include "target/tasks.h"

namespace collect::tool {

int trace(const Words& words) {
  analysis::Style style;
  style.show_loss = true;
  style.symbols.live = true;
  Flags flags("trace [OPTIONS] [--] [COMMAND...]",
              "Print events as they happen, in time order. Without -e, print system calls.");
  add_style_flags(flags, style, false);
  add_symbol_flags(flags, style.symbols);
  auto request = parse_capture_flags(flags, words, false);
  if (!request) return 0;

  Options& options = request->options;
  const bool pairs_calls = options.events.empty() && !style.json;
  if (pairs_calls) {
    const Sampling& sampling = options.sampling;
    if (sampling.period || sampling.frequency_hz ||
        sampling.call_graph.mode != CallGraph::Mode::none ||
        style.asks_for(analysis::kPeriod | analysis::kAddr | analysis::kIp)) {
      throw UsageError("a system call's line has no rate, call graph or address",
                       "add -e raw_syscalls:sys_enter to sample calls");
    }
  }
  if (options.events.empty()) options.events = {{analysis::SyscallPrinter::kEvents}};
  analysis::SampleFilter filter;
  // Each line that they read would otherwise cause more lines.
  if (!request->command_is_target && !target::names_tasks(options.target)) {
    filter.output_readers = os::find_output_readers();
  }
  const std::unique_ptr<analysis::Printer> printer =
      pairs_calls ? std::make_unique<analysis::SyscallPrinter>(STDOUT_FILENO, style)
                  : std::make_unique<analysis::Printer>(STDOUT_FILENO, style);
  analysis::SampleWalker walker(*printer, filter);
  Console console(request->quiet, false);
  const int status = run_session(std::move(*request), &walker);
  for (const std::string& warning : printer->symbolizer().warnings()) {
    console.note("warning: " + warning);
  }
  return status;
}

}  // namespace collect::tool
