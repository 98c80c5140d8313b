#pragma once

#include "export/trace/call_printer.h"
#include "flags/flags.h"
#include "os/fd.h"

namespace collect::tool {

/// What `collect trace` prints and where, whether from a run or from a recording.
class TraceView {
 public:
  TraceView() { style.show_loss = true; }

  /// `summary_file` gets the FILE of --summary, which without one asks for the table. `words` is
  /// the command line.
  void add_flags(Flags& flags, const Words& words, const Flags::Handler& summary_file);

  /// Whether an option was given that only a trace of calls has.
  [[nodiscard]] bool needs_calls() const { return calls.summary || has_json_calls_; }
  /// Whether an option was given that is about stacks.
  [[nodiscard]] bool needs_stacks() const {
    return calls.lines.min_stack != 0 || style.symbols.max_stack != 0;
  }
  /// Opens the file of -o, if there is one, which is not emptied until the printer begins. `input`
  /// is the recording that will be read, or empty.
  std::unique_ptr<text::Printer> make_event_printer();
  std::unique_ptr<trace::CallPrinter> make_call_printer(const std::string& input);

  text::Style style;
  trace::CallView calls;

 private:
  void add_line_flags(Flags& flags);
  int open_output(const std::string& input);

  std::string path_ = "-";
  os::Fd file_;
  bool has_json_calls_ = false;
};

}  // namespace collect::tool
