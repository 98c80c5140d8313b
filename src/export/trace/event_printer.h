#pragma once

#include <set>

#include "decode/event_switch.h"
#include "export/text/printer.h"

namespace collect::trace {

/// The names of the events whose samples are printed as page faults.
inline constexpr std::string_view kMinorFaultEvent = "minfault";
inline constexpr std::string_view kMajorFaultEvent = "majfault";

/// Which of a trace's calls and events are shown.
struct LineChoice {
  /// Processes and threads that are left out.
  std::set<int> hidden_tasks{};
  /// The trace ends after this many; 0 is no limit.
  std::uint64_t max_events = 0;
  /// Those whose stack has fewer frames are left out.
  std::size_t min_stack = 0;
  decode::SwitchEvents switches{};
};

/// Prints the samples of a trace as `Printer` does, and page faults as perf trace does. Once it has
/// printed `max_events`, it throws `os::OutputClosed`, which ends a run or a listing.
class EventPrinter : public text::Printer {
 public:
  EventPrinter(int fd, const text::Style& style, LineChoice choice)
      : Printer(fd, style), choice_(std::move(choice)), switch_(choice_.switches) {}

  /// Throws UsageError if the choice needs an event or stacks that are not there.
  void begin(const format::Metadata& metadata) override;
  void on_sample(const decode::SampleView& view) override;

 protected:
  /// Turns the lines on or off if the sample says so, and returns whether it is to be shown itself.
  bool follow_switches(const decode::SampleView& view);
  void print_event(const decode::SampleView& view);
  void print_stack(std::span<const symbols::Frame> frames);

  [[nodiscard]] bool admits(const format::Stamp& stamp) const {
    return switch_.is_on() && !hides(stamp);
  }
  [[nodiscard]] bool is_deep_enough(std::span<const symbols::Frame> stack) const {
    return stack.size() >= choice_.min_stack;
  }
  /// After each call or event that was shown.
  void count_event();
  /// What comes after the last line.
  virtual void print_ending() {}

 private:
  [[nodiscard]] bool hides(const format::Stamp& stamp) const {
    const std::set<int>& hidden = choice_.hidden_tasks;
    return hidden.contains(number(stamp.pid)) || hidden.contains(number(stamp.tid));
  }
  [[nodiscard]] bool has_stack(const decode::SampleView& view) const;
  void print_fault(const decode::SampleView& view);

  LineChoice choice_;
  const std::vector<format::EventDescription>* events_ = nullptr;
  /// By event.
  std::vector<bool> is_fault_;
  decode::EventSwitch switch_;
  std::uint64_t shown_ = 0;
};

}  // namespace collect::trace
