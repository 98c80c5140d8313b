#pragma once

#include "analysis/syscalls/call_summary.h"
#include "analysis/syscalls/call_tracker.h"
#include "decode/sample_filter.h"
#include "export/trace/event_printer.h"

namespace collect::trace {

/// What is to be shown of a trace of calls.
struct CallView {
  SystemCalls wanted{};
  /// It applies to the lines, and not to the records: a call may use another thread's descriptor.
  decode::SampleFilter filter{};
  bool has_lines = true;
  std::optional<analysis::CallSummary::Mode> summary{};
  LineChoice lines{};
};

/// Prints a line for each call when it returns, and for each signal and exit; and at the end the
/// summary. Samples of other events are printed in between, as `EventPrinter` prints them.
class CallPrinter final : public EventPrinter, private analysis::CallObserver {
 public:
  /// Throws UsageError for a name that is no call.
  CallPrinter(int fd, const text::Style& style, CallView view);

  analysis::DescriptorTable& descriptors() { return tracker_.descriptors(); }

  /// Throws UsageError if the events hold no calls.
  void begin(const format::Metadata& metadata) override;
  void on_sample(const decode::SampleView& view) override;
  void on_process_record(const format::ProcessRecord& record, std::uint64_t time) override {
    tracker_.on_process_record(record, time);
  }
  void on_loss(const decode::Loss& loss) override;
  void on_gap(const decode::Gap& /*gap*/) override { tracker_.give_up_open_calls(); }
  void end() override;

 private:
  void on_call(const analysis::TracedCall& call) override;
  void on_signal(const analysis::TracedSignal& signal) override;
  void on_exit(const analysis::TracedExit& exit) override;

  [[nodiscard]] bool shows(const format::Stamp& stamp) const {
    return view_.has_lines && view_.filter.allows(stamp) && admits(stamp);
  }
  void print_line(const analysis::TracedCall& call);
  void print_ending() override;

  CallView view_;
  analysis::CallTracker tracker_;
  std::optional<analysis::CallSummary> summary_;
  unsigned fields_ = 0;
  std::uint64_t lost_ = 0;
  std::string name_scratch_;
};

}  // namespace collect::trace
