#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>

#include "decode/record_visitor.h"

namespace collect::decode {

/// Works out when each CPU's records went missing, for `RecordDecoder`, from records in time order.
///
/// No record says when a gap began, so that is the time of the CPU's last record before it. A gap
/// shows in two ways, often both. PERF_RECORD_LOST comes at its end, but only if a ring overflowed
/// and the CPU wrote to the ring again. PERF_RECORD_LOST_SAMPLES comes for every loss, has no time,
/// and is put at the gap's beginning by `LossPlacement` where that is still possible. It runs on
/// its `RecordDecoder`'s thread.
class GapFinder {
 public:
  /// What a CPU was doing as of one of its records.
  struct Activity {
    std::uint64_t time = 0;
    /// A moving average of the time between records, times `kAveraged`.
    std::uint64_t interval_sum = 0;
    Tid thread{-1};
    /// When a record of another thread was last followed by one of `thread`; 0 if none was.
    std::uint64_t thread_change_time = 0;
    /// When `thread` was next seen on another CPU, or exited; 0 if it has not been.
    std::uint64_t thread_left_time = 0;
  };
  struct CpuState {
    Cpu cpu = Cpu::any;
    Activity last{};
    Activity before_last{};
    /// Counted by LOST_SAMPLES records for the gap that is open; 0 if none is.
    std::uint64_t open_count = 0;
    /// When its latest gap began.
    std::uint64_t loss_begin = 0;
    /// The count of the gap that the last record closed; 0 if it closed none.
    std::uint64_t closed_count = 0;
    /// Counted by LOST records, and not yet by LOST_SAMPLES records.
    std::uint64_t awaited_count = 0;
  };

  explicit GapFinder(RecordVisitor& visitor) : visitor_(visitor) {}

  /// The reference stays valid.
  CpuState& state_of(Cpu cpu) { return cpus_.try_emplace(cpu, CpuState{cpu}).first->second; }

  /// For each sample and switch.
  void on_record(CpuState& state, Tid thread, std::uint64_t time) {
    if (time == 0) return;
    now_ = std::max(now_, time);
    state.closed_count = state.open_count;
    if (state.open_count != 0) {
      close(state, thread, time);
    }
    state.before_last = state.last;
    if (thread != state.last.thread || state.last.thread_left_time != 0) {
      on_new_thread(state, thread, time);
    }
    if (state.last.time != 0 && time > state.last.time && state.closed_count == 0) {
      add_interval(state.last, time - state.last.time);
    }
    state.last.time = std::max(state.last.time, time);
  }
  void on_exit(Tid thread, std::uint64_t time);
  /// PERF_RECORD_LOST.
  void on_lost(CpuState& state, std::uint64_t records, Tid thread, std::uint64_t time);
  /// PERF_RECORD_LOST_SAMPLES. Returns when the loss began, or 0 if that is not known.
  std::uint64_t on_lost_samples(CpuState& state, std::uint64_t samples);
  /// Closes the gaps that no record followed.
  void end();

 private:
  static constexpr std::uint64_t kAveraged = 32;

  static void add_interval(Activity& activity, std::uint64_t interval) {
    std::uint64_t& sum = activity.interval_sum;
    // A pause counts as at most eight usual intervals: it says little about the rate in a burst.
    const std::uint64_t counted = std::min(interval, sum / (kAveraged / 8) + 1);
    sum = sum == 0 ? interval * kAveraged : sum - sum / kAveraged + counted;
  }
  void on_new_thread(CpuState& state, Tid thread, std::uint64_t time);
  /// `next_thread` wrote the record that ends the gap; nothing if no record does.
  void close(CpuState& state, std::optional<Tid> next_thread, std::uint64_t time);
  /// Fills in `likely_end` from what the CPU did before the gap, and tells the visitor.
  void report(Gap gap, const Activity& before, std::optional<Tid> next_thread);

  RecordVisitor& visitor_;
  std::map<Cpu, CpuState> cpus_;
  /// Where each living thread was last seen.
  std::unordered_map<Tid, CpuState*> last_cpus_;
  std::uint64_t now_ = 0;
};

}  // namespace collect::decode
