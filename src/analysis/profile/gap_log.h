#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "decode/record_visitor.h"

namespace collect::analysis {

/// Remembers when samples are missing, because they were lost or because the kernel throttled
/// their event, so that a timeline can show it. `decode::RecordTotals` has the counts.
class GapLog {
 public:
  /// In nanoseconds of the recording's clock.
  struct Span {
    std::uint64_t from;
    std::uint64_t to;

    bool operator==(const Span&) const = default;
  };
  /// In time order. Spans too close to tell apart in a picture of the run are joined, so their
  /// number grows only with the logarithm of the run's length.
  using SpansByCpu = std::map<Cpu, std::vector<Span>>;

  void add(const decode::Gap& gap);
  void add(const decode::Throttle& throttle);

  /// A ring that is full loses the samples of every event.
  [[nodiscard]] const SpansByCpu& lost() const { return lost_; }
  [[nodiscard]] SpansByCpu throttled(std::size_t event) const;

 private:
  SpansByCpu lost_;
  std::map<std::size_t, SpansByCpu> throttled_;
  /// For each event and CPU that is throttled now, since when.
  std::map<std::pair<std::size_t, Cpu>, std::uint64_t> throttled_since_;
};

}  // namespace collect::analysis
