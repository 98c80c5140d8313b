#include "record/flight_recorder.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "os/clocks.h"
#include "os/text.h"

namespace collect::record {
namespace {

/// The rings must hold this much beyond a slow span. Waking a reader for each span instead would
/// slow the very requests that are being timed.
constexpr std::chrono::milliseconds kSpanCheck{20};
constexpr std::size_t kMostTriggersKept = 100;

std::string span_text(const event::Events& events, std::uint16_t span) {
  const auto start = std::ranges::find_if(
      events, [span](const event::Event& event) { return event.span && event.span->span == span; });
  return start->name.substr(format::kSpanStartPrefix.size());
}

}  // namespace

FlightRecorder::FlightRecorder(const Output& output, const Parts& parts)
    : parts_(parts), hold_off_(output.dump_hold_off) {
  if (const auto limit = output.dump_slower_than.count(); limit > 0) {
    span_timer_.emplace(static_cast<std::uint64_t>(limit), parts.pipeline.thread_exits);
  }
}

void FlightRecorder::dump(Trigger::Cause cause) {
  trigger({{cause}});
  write_dump();
}

void FlightRecorder::trigger(const Trigger& trigger) {
  if (waiting_.size() < kMostTriggersKept) waiting_.push_back(trigger);
  ++waiting_count_;
}

std::optional<Clock::time_point> FlightRecorder::attend() {
  if (span_timer_ && Clock::now() >= next_span_check_) find_slow_spans();
  if (!waiting_.empty() && Clock::now() >= hold_off_.next_allowed()) {
    write_dump();
    hold_off_.count_dump(Clock::now());
  }
  if (span_timer_) return next_span_check_;
  if (waiting_.empty()) return std::nullopt;
  return hold_off_.next_allowed();
}

void FlightRecorder::set_sampling(bool on) {
  find_slow_spans();
  sampling_ = on;
}

void FlightRecorder::find_slow_spans() {
  if (!span_timer_) return;
  // The time is read before the rings are, so that every mark up to it is already in them.
  const std::uint64_t complete_until = parts_.own_samples->now();
  std::mutex mutex;
  parts_.readers.on_each([&](capture::Reader& reader) {
    reader.flush();
    const std::scoped_lock lock(mutex);
    span_timer_->add(reader.drainer().take_span_marks());
  });
  for (const Trigger& slow : span_timer_->take_slow_spans(complete_until)) {
    // During a pause, the rings get nothing that could explain the span.
    if (sampling_) trigger(slow);
  }
  next_span_check_ = Clock::now() + kSpanCheck;
}

format::Buffer FlightRecorder::make_own_samples() {
  const std::vector<Trigger> triggers = std::exchange(waiting_, {});
  waiting_count_ = 0;
  OwnSamples* const own = parts_.own_samples;
  if (own == nullptr) return {};
  format::Buffer samples = sampling_ ? own->thread_states() : format::Buffer();
  for (const Trigger& trigger : triggers) own->add_trigger(samples, trigger);
  return samples;
}

void FlightRecorder::write_dump() {
  OwnSamples* const own = parts_.own_samples;
  const std::uint64_t began = span_timer_ ? own->now() : 0;
  const std::uint64_t cpu_before = os::clock_ns(CLOCK_PROCESS_CPUTIME_ID);
  std::string trigger = describe_triggers();
  const format::Buffer samples = make_own_samples();
  if (bpf::WaitPrograms* programs = parts_.events.wait_programs()) programs->forget_sites();
  parts_.snapshots.begin_dump(false);
  if (own != nullptr) own->send(samples, true);
  parts_.log.add({parts_.snapshots.end_dump(), std::move(trigger)});
  if (!span_timer_) return;
  span_timer_->discount({began, own->now(), os::clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_before});
}

void FlightRecorder::prepare_last_dump() {
  find_slow_spans();
  // A trigger in the run's last moments gets a dump of its own, like any other.
  const auto is_span = [](const Trigger& each) {
    return each.data.cause == Trigger::Cause::slow_span;
  };
  if (std::ranges::any_of(waiting_, is_span) && Clock::now() >= hold_off_.next_allowed())
    write_dump();
  trigger({{Trigger::Cause::end_of_run}});
  last_samples_ = make_own_samples();
}

void FlightRecorder::write_last_dump() {
  parts_.snapshots.begin_dump(true);
  if (parts_.own_samples != nullptr) parts_.own_samples->send(last_samples_, true);
}

std::string FlightRecorder::describe_triggers() const {
  const Trigger& worst = *std::ranges::max_element(
      waiting_, {}, [](const Trigger& trigger) { return trigger.data.duration_ns(); });
  std::string text;
  switch (worst.data.cause) {
    case Trigger::Cause::request: text = "it was requested"; break;
    case Trigger::Cause::interval: text = "the interval was over"; break;
    case Trigger::Cause::event: text = "a trigger event fired"; break;
    case Trigger::Cause::end_of_run: text = "the run ended"; break;
    case Trigger::Cause::slow_span:
      text =
          fmt::format("{} took {:.3f} ms in thread {}",
                      os::quote(span_text(parts_.events.events(), worst.data.span)),
                      static_cast<double>(worst.data.duration_ns()) / 1e6, number(worst.stamp.tid));
  }
  if (waiting_count_ == 1) return text;
  return fmt::format("{} (one of {} triggers)", text, os::format_count(waiting_count_));
}

}  // namespace collect::record
