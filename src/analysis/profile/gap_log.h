#pragma once

#include <map>

#include "decode/sample_walker.h"
#include "perfdata/recording.h"

namespace collect::analysis {

/// Stands in front of a walker, and notes where samples are missing: lost or throttled.
/// It sees the whole recording, whatever is filtered later.
class GapLog final : public stream::Consumer {
 public:
  /// First and last nanosecond.
  using Span = std::pair<std::uint64_t, std::uint64_t>;

  struct Gaps {
    /// Samples that were lost, or times that sampling was throttled.
    std::uint64_t count = 0;
    /// Empty if the recording does not say when. Spans that are very close are joined.
    std::vector<Span> spans;
  };
  using ByCpu = std::map<Cpu, Gaps>;

  GapLog(const perfdata::Recording& recording, decode::SampleWalker& next)
      : recording_(recording), next_(next) {}

  void begin(const format::Metadata& metadata, const format::Schema& schema) override;
  void take(format::Bytes record) override;
  void pause() override { next_.pause(); }
  void end() override { next_.end(); }

  [[nodiscard]] std::uint64_t recorded(std::size_t event) const { return events_[event].recorded; }
  [[nodiscard]] ByCpu lost(std::size_t event) const;
  [[nodiscard]] const ByCpu& throttled(std::size_t event) const { return events_[event].throttled; }

 private:
  struct Event {
    std::uint64_t recorded = 0;
    ByCpu lost;
    ByCpu throttled;
    /// What the rings' notices under its id counted.
    std::map<Cpu, std::uint64_t> noticed;
  };

  void note(format::Bytes record, std::size_t index, const format::Stamp& stamp);
  void mark(std::vector<Span>& spans, Span span) const;

  const perfdata::Recording& recording_;
  decode::SampleWalker& next_;
  const format::Schema* schema_ = nullptr;
  std::vector<Event> events_;
  /// A ring that is full is so for all of its events.
  std::map<Cpu, std::vector<Span>> full_rings_;
  /// The times of each CPU's last two samples.
  std::map<Cpu, Span> last_samples_;
  std::uint64_t first_sample_ = 0;
  bool has_counts_ = false;
};

std::uint64_t total_of(const GapLog::ByCpu& gaps);

}  // namespace collect::analysis
