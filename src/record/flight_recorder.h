#pragma once

#include <optional>
#include <vector>

#include "record/dump_log.h"
#include "record/hold_off.h"
#include "record/own_samples.h"
#include "record/snapshots.h"
#include "record/span_timer.h"

namespace collect::record {

/// Decides when a flight recorder dumps, and records why. `Snapshots` does the writing. Only the
/// control thread uses this.
class FlightRecorder {
 public:
  struct Parts {
    const attach::EventSet& events;
    capture::Pipeline& pipeline;
    capture::ReaderPool& readers;
    Snapshots& snapshots;
    /// Null unless the run records waits.
    OwnSamples* own_samples;
    DumpLog& log;
  };

  FlightRecorder(const Output& output, const Parts& parts);

  /// Dumps at once, whatever the hold-off says.
  void dump(Trigger::Cause cause);
  /// Dumps as soon as the hold-off allows. Triggers that come meanwhile share that dump.
  void trigger(const Trigger& trigger);
  /// Looks for slow spans, and dumps if it is time. Returns when to call again, if there is a need.
  std::optional<Clock::time_point> attend();
  void set_sampling(bool on);

  /// The two steps at the end of a run. The first comes while the events are still enabled.
  void prepare_last_dump();
  void write_last_dump();

 private:
  void find_slow_spans();
  /// Takes the waiting triggers.
  format::Buffer make_own_samples();
  void write_dump();
  [[nodiscard]] std::string describe_triggers() const;

  Parts parts_;
  HoldOff hold_off_;
  std::optional<SpanTimer> span_timer_;
  Clock::time_point next_span_check_;
  /// The triggers of the next dump. In a storm only the first are kept, and the rest are counted.
  std::vector<Trigger> waiting_;
  std::uint64_t waiting_count_ = 0;
  format::Buffer last_samples_;
  bool sampling_ = true;
};

}  // namespace collect::record
