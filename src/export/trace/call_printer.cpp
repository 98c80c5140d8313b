#include "export/trace/call_printer.h"

#include <collect/error.h>
#include <sys/wait.h>

#include "export/text/report_notes.h"
#include "export/trace/call_json.h"
#include "export/trace/call_text.h"
#include "export/trace/constants.h"
#include "export/trace/struct_text.h"
#include "export/trace/summary_table.h"

namespace collect::trace {

CallPrinter::CallPrinter(int fd, const text::Style& style, CallView view)
    : EventPrinter(fd, style, view.lines),
      view_(std::move(view)),
      tracker_(*this, symbolizer(), view_.wanted) {
  if (view_.summary) summary_.emplace(*view_.summary);
}

void CallPrinter::begin(const format::Metadata& metadata) {
  const std::optional<std::size_t> entry = analysis::CallTracker::entry_event(metadata);
  if (!entry) {
    throw UsageError(
        "the recording holds no system calls",
        "make one with `collect trace record`, or print this one with `collect script`");
  }
  EventPrinter::begin(metadata);
  tracker_.begin(metadata);
  fields_ = fields_of(*entry);
}

void CallPrinter::on_sample(const decode::SampleView& view) {
  if (tracker_.take(view) || !view_.filter.allows(view.sample.stamp)) return;
  if (follow_switches(view) && view_.has_lines) print_event(view);
}

void CallPrinter::on_loss(const decode::Loss& loss) {
  tracker_.give_up_open_calls();
  lost_ += loss.count;
  if (view_.has_lines || style().json) Printer::on_loss(loss);
}

void CallPrinter::end() {
  tracker_.give_up_open_calls();
  print_ending();
  Printer::end();
}

void CallPrinter::on_call(const analysis::TracedCall& call) {
  if (!view_.filter.allows(call.stamp) || !admits(call.stamp) || !is_deep_enough(call.stack))
    return;
  if (summary_) summary_->add(call, name_of(call, name_scratch_));
  if (view_.has_lines && style().json) {
    (out() << json_of(call, symbolizer())).end_row();
  } else if (view_.has_lines) {
    print_line(call);
    print_stack(call.stack);
  }
  count_event();
}

void CallPrinter::print_line(const analysis::TracedCall& call) {
  print_origin(call.thread_name, call.stamp, fields_);
  out() << name_of(call, name_scratch_) << (call.entered_at ? "(" : "(...");
  std::string_view comma;
  print_arguments(out(), call, [&] { out() << std::exchange(comma, ", "); });
  print_result(out() << ") = ", call);
  if (const std::optional<std::uint64_t> ns = call.duration_ns()) {
    constexpr std::uint64_t kSecond = 1'000'000'000;
    const std::uint64_t rounded = *ns + (style().nanoseconds ? 0 : 500);
    (out() << " <").number(rounded / kSecond) << '.';
    out().fraction(static_cast<std::uint32_t>(rounded % kSecond), style().nanoseconds ? 9 : 6)
        << '>';
  }
  out().end_row();
}

void CallPrinter::on_signal(const analysis::TracedSignal& signal) {
  if (!shows(signal.stamp)) return;
  if (style().json) return (out() << json_of(signal)).end_row();
  print_origin(signal.thread_name, signal.stamp, fields_);
  print_siginfo(out() << "--- " << signal_name(signal.number) << ' ', signal);
  (out() << " ---").end_row();
}

void CallPrinter::on_exit(const analysis::TracedExit& exit) {
  if (!shows(exit.stamp)) return;
  if (style().json) return (out() << json_of(exit)).end_row();
  print_origin(exit.thread_name, exit.stamp, fields_);
  if (!exit.status) {
    out() << "+++ ended";
  } else if (const int status = *exit.status; WIFSIGNALED(status)) {
    out() << "+++ killed by " << signal_name(WTERMSIG(status))
          << (WCOREDUMP(status) ? " (core dumped)" : "");
  } else {
    (out() << "+++ exited with ").number(WEXITSTATUS(status));
  }
  (out() << " +++").end_row();
}

void CallPrinter::print_ending() {
  if (!summary_) return;
  if (style().json) {
    for (const std::string& line : json_of(*summary_)) (out() << line).end_row();
    return;
  }
  out() << std::string_view(summary_tables(*summary_)).substr(view_.has_lines ? 0 : 1);
  if (lost_ == 0) return;
  (out() << "\nThe counts are too low: the trace lost " << text::count_of(lost_, "sample") << '.')
      .end_row();
}

}  // namespace collect::trace
