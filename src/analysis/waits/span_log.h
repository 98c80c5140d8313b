#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "analysis/profile/durations.h"
#include "analysis/waits/explanation.h"
#include "analysis/waits/wait_model.h"

namespace collect::analysis {

/// Pairs the starts and ends of spans on each thread, and explains the slowest as they end.
class SpanLog {
 public:
  /// All spans that were recorded under one name.
  struct Kind {
    std::string name;
    Durations durations{};
  };
  /// What the event at a span's start or end recorded. `tracepoint` is 0 for any other event.
  struct Payload {
    std::uint64_t tracepoint;
    format::Bytes raw;
  };
  using Filter = std::function<bool(const Thread&)>;

  SpanLog(WaitModel& model, std::size_t slowest, Filter filter)
      : model_(model), most_kept_(slowest), filter_(std::move(filter)) {}

  /// Without the formats, spans have no fields.
  void use_formats(const format::TracingData& tracing) { payloads_.emplace(tracing); }
  /// Returns the index in `kinds()` of this name, which it adds if it is new.
  std::size_t kind_named(std::string_view name);
  void on_start(Thread& thread, Cpu cpu, std::size_t kind, Payload payload = {});
  void on_end(Thread& thread, Cpu cpu, std::size_t kind, Payload payload = {});
  /// A flight recorder saw a span of this length end now. Its start may have been overwritten.
  void on_slow_span(Thread& thread, Cpu cpu, std::size_t kind, std::uint64_t ns);
  /// Records of the thread on `cpu`, or with `Cpu::any` of all threads, are missing. So open spans
  /// can no longer be paired with their ends.
  void on_gap(Cpu cpu);

  [[nodiscard]] const std::vector<Kind>& kinds() const { return kinds_; }
  /// Slowest first.
  [[nodiscard]] std::vector<Explanation> slowest() const;
  /// How many spans lack their start or their end.
  [[nodiscard]] std::uint64_t incomplete() const;

 private:
  struct Start {
    std::size_t kind;
    /// A copy of its `Payload`, which is decoded only if the span is among the slowest.
    std::uint64_t tracepoint;
    std::vector<std::byte> raw;
  };
  struct OpenSpans {
    /// One for each of `Thread::span_starts`.
    std::vector<Start> starts;
    std::uint64_t last_end = 0;
  };

  void add(Thread& thread, std::size_t kind, std::uint64_t start,
           std::span<const Payload> payloads = {});
  void add_fields(Explanation& span, Payload payload) const;

  WaitModel& model_;
  std::size_t most_kept_;
  Filter filter_;
  std::optional<decode::Payloads> payloads_;
  std::vector<Kind> kinds_;
  /// By the thread's index.
  std::map<std::uint32_t, OpenSpans> open_;
  /// A heap, with the fastest in front.
  std::vector<Explanation> slowest_;
  std::uint64_t unpaired_ = 0;
};

}  // namespace collect::analysis
