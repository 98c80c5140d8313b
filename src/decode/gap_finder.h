#pragma once

#include <algorithm>
#include <map>
#include <unordered_map>

#include "decode/record_visitor.h"

namespace collect::decode {

/// Works out when each CPU's records went missing, for `RecordDecoder`, from records in time order.
///
/// No record says when a gap began, so that is the time of the CPU's last record before it. A gap
/// shows in two ways, often both. PERF_RECORD_LOST comes at its end, but only if a ring overflowed
/// and the CPU wrote to the ring again. PERF_RECORD_LOST_SAMPLES comes for every loss, has no time,
/// and is put at the gap's beginning by `LossPlacement` where that is still possible.
class GapFinder {
 public:
  /// What is remembered of one CPU.
  struct CpuState {
    Cpu cpu = Cpu::any;
    /// The times of its last two records.
    std::uint64_t last_time = 0;
    std::uint64_t time_before_last = 0;
    /// A moving average of the time between its records, times `kAveraged`.
    std::uint64_t interval_sum = 0;
    /// The thread of its last record, and when that thread was next seen elsewhere, or exited.
    Tid thread{-1};
    std::uint64_t thread_left_time = 0;
    /// The same time for the thread of the record before the last.
    std::uint64_t thread_before_left_time = 0;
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
      close(state, time, true);
    } else if (state.last_time != 0 && time > state.last_time) {
      add_interval(state, time - state.last_time);
    }
    state.thread_before_left_time = state.thread_left_time;
    if (thread != state.thread || state.thread_left_time != 0) on_new_thread(state, thread, time);
    state.time_before_last = state.last_time;
    state.last_time = std::max(state.last_time, time);
  }
  void on_exit(Tid thread, std::uint64_t time);
  /// PERF_RECORD_LOST.
  void on_lost(CpuState& state, std::uint64_t records, std::uint64_t time);
  /// PERF_RECORD_LOST_SAMPLES. Returns when the loss began, or 0 if that is not known.
  std::uint64_t on_lost_samples(CpuState& state, std::uint64_t samples);
  /// Closes the gaps that no record followed.
  void end();

 private:
  static constexpr std::uint64_t kAveraged = 256;

  static void add_interval(CpuState& state, std::uint64_t interval) {
    std::uint64_t& sum = state.interval_sum;
    sum = sum == 0 ? interval * kAveraged : sum - sum / kAveraged + interval;
  }
  void on_new_thread(CpuState& state, Tid thread, std::uint64_t time);
  void close(CpuState& state, std::uint64_t time, bool ended);
  /// Fills in `likely_end`, and tells the visitor.
  void report(Gap gap, std::uint64_t interval_sum, std::uint64_t thread_left_time);

  RecordVisitor& visitor_;
  std::map<Cpu, CpuState> cpus_;
  /// Where each living thread was last seen.
  std::unordered_map<Tid, CpuState*> last_cpus_;
  std::uint64_t now_ = 0;
};

}  // namespace collect::decode
