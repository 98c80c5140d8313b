#include "decode/gap_finder.h"

#include <algorithm>
#include <utility>

namespace collect::decode {

void GapFinder::on_new_thread(CpuState& state, Tid thread, std::uint64_t time) {
  state.thread = thread;
  state.thread_left_time = 0;
  // Every CPU has an idle task of number 0.
  if (number(thread) <= 0) return;
  CpuState* before = std::exchange(last_cpus_[thread], &state);
  if (before != nullptr && before != &state && before->thread == thread) {
    before->thread_left_time = time;
  }
}

void GapFinder::on_exit(Tid thread, std::uint64_t time) {
  now_ = std::max(now_, time);
  const auto ended = last_cpus_.extract(thread);
  if (ended && ended.mapped()->thread == thread) ended.mapped()->thread_left_time = time;
}

void GapFinder::on_lost(CpuState& state, std::uint64_t records, std::uint64_t time) {
  // The kernel writes LOST in front of the first record that fits again. That record took its time
  // first, so time order can put it just before the LOST record.
  const bool last_is_after_gap =
      state.time_before_last != 0 &&
      state.last_time - state.time_before_last > time - std::min(time, state.last_time);
  std::uint64_t counted = std::exchange(state.closed_count, 0);
  if (state.open_count != 0) {
    counted = state.open_count;
    close(state, time, true);
  } else if (counted == 0 && last_is_after_gap) {
    report({state.cpu, state.time_before_last, state.last_time, 0, true, records}, 0,
           state.thread_before_left_time);
  } else if ((counted == 0 || !last_is_after_gap) && time != 0) {
    counted = 0;
    const std::uint64_t begin = state.last_time == 0 ? time : std::min(state.last_time, time);
    report({state.cpu, begin, time, 0, true, records}, state.interval_sum, state.thread_left_time);
  }
  state.awaited_count += records - std::min(records, counted);
  state.loss_begin = last_is_after_gap ? state.time_before_last : state.last_time;
  // The gap is no interval between records.
  state.last_time = std::max(state.last_time, time);
  state.time_before_last = state.last_time;
  now_ = std::max(now_, time);
}

std::uint64_t GapFinder::on_lost_samples(CpuState& state, std::uint64_t samples) {
  // A count that comes after the LOST records of its gaps is no new gap.
  const std::uint64_t known = std::min(samples, state.awaited_count);
  state.awaited_count -= known;
  if (samples == known) return state.loss_begin;
  // perf may not say on which CPU it lost samples, and then nothing tells when.
  if (state.last_time == 0 && (state.cpu == Cpu::any || now_ == 0)) return 0;
  if (state.open_count == 0) state.loss_begin = state.last_time != 0 ? state.last_time : now_;
  state.open_count += samples - known;
  return state.loss_begin;
}

void GapFinder::end() {
  for (auto& [cpu, state] : cpus_) {
    if (state.open_count != 0) close(state, now_, false);
  }
}

void GapFinder::close(CpuState& state, std::uint64_t time, bool ended) {
  const std::uint64_t begin = state.loss_begin;
  report({state.cpu, begin, std::max(begin, time), 0, ended, std::exchange(state.open_count, 0)},
         state.interval_sum, state.thread_left_time);
}

void GapFinder::report(Gap gap, std::uint64_t interval_sum, std::uint64_t thread_left_time) {
  // How long the missing records would have taken at the CPU's recent rate.
  constexpr double kLongest = 1e18;
  const double duration =
      static_cast<double>(gap.records) * static_cast<double>(interval_sum) / double{kAveraged};
  const std::uint64_t by_rate =
      gap.begin + static_cast<std::uint64_t>(std::min(duration, kLongest));
  if (thread_left_time != 0) {
    // Another thread may have gone on losing records there. The rate is too rough to show that,
    // unless it calls for much more time than the first thread had.
    const bool others = by_rate - gap.begin > 2 * (thread_left_time - gap.begin);
    gap.likely_end = std::min(gap.end, others ? by_rate : thread_left_time);
  } else {
    gap.likely_end = gap.ended ? gap.end : by_rate;
  }
  gap.likely_end = std::max(gap.likely_end, gap.begin);
  visitor_.on_gap(gap);
}

}  // namespace collect::decode
