#include <collect/error.h>

#include "commands/subcommands.h"
#include "decode/record_decoder.h"
#include "export/text/syscall_printer.h"
#include "flags/reading_flags.h"
#include "os/output_readers.h"
#include "session/session.h"
#include "tasks/tasks.h"
#include "ui/console.h"

namespace collect::tool {

int trace(const Words& words) {
  text::Style style;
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
        style.asks_for(text::kPeriod | text::kAddr | text::kIp)) {
      throw UsageError("a system call's line has no rate, call graph or address",
                       "add -e raw_syscalls:sys_enter to sample calls");
    }
  }
  if (options.events.empty()) options.events = {{text::SyscallPrinter::kEvents}};
  decode::SampleFilter filter;
  // A process that reads our output makes system calls for each line, which would be more lines.
  if (!request->command_is_target && !tasks::names_tasks(options.target)) {
    filter.output_readers = os::find_output_readers();
  }
  const std::unique_ptr<text::Printer> printer =
      pairs_calls ? std::make_unique<text::SyscallPrinter>(STDOUT_FILENO, style)
                  : std::make_unique<text::Printer>(STDOUT_FILENO, style);
  decode::RecordDecoder decoder(*printer, filter);
  Console console(request->quiet, false);
  const int status = run_session(std::move(*request), &decoder);
  for (const std::string& warning : printer->symbolizer().warnings()) {
    console.note("warning: " + warning);
  }
  return status;
}

}  // namespace collect::tool
