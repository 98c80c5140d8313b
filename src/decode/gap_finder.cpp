#include "decode/gap_finder.h"

#include <algorithm>
#include <utility>

namespace collect::decode {

void GapFinder::on_new_thread(CpuState& state, Tid thread, std::uint64_t time) {
  Activity& last = state.last;
  if (std::exchange(last.thread, thread) != thread && last.time != 0)
    last.thread_change_time = time;
  last.thread_left_time = 0;
  // Every CPU has an idle task of number 0.
  if (number(thread) <= 0) return;
  CpuState* before = std::exchange(last_cpus_[thread], &state);
  if (before != nullptr && before != &state && before->last.thread == thread) {
    before->last.thread_left_time = time;
  }
}

void GapFinder::on_exit(Tid thread, std::uint64_t time) {
  now_ = std::max(now_, time);
  const auto ended = last_cpus_.extract(thread);
  if (ended && ended.mapped()->last.thread == thread) ended.mapped()->last.thread_left_time = time;
}

void GapFinder::on_lost(CpuState& state, std::uint64_t records, Tid thread, std::uint64_t time) {
  // The kernel writes LOST in front of the first record that fits again. That record took its time
  // first, so time order can put it just before the LOST record.
  const std::uint64_t since_last = time - std::min(time, state.last.time);
  const bool last_is_after_gap = state.open_count == 0 && state.before_last.time != 0 &&
                                 state.last.time - state.before_last.time > since_last;
  const Activity& before = last_is_after_gap ? state.before_last : state.last;
  const std::uint64_t counted = last_is_after_gap ? state.closed_count : state.open_count;
  if (state.open_count != 0) {
    close(state, thread, time);
  } else if (counted == 0 && time != 0) {
    const std::uint64_t end = last_is_after_gap ? state.last.time : time;
    state.loss_begin = before.time == 0 ? end : std::min(before.time, end);
    report({state.cpu, state.loss_begin, end, 0, true, records}, before, thread);
  }
  state.awaited_count += records - std::min(records, counted);
  state.closed_count = 0;
  // The gap is no interval between records, so it stays out of their average.
  state.last.interval_sum = before.interval_sum;
  state.last.time = std::max(state.last.time, time);
  state.before_last = state.last;
  now_ = std::max(now_, time);
}

std::uint64_t GapFinder::on_lost_samples(CpuState& state, std::uint64_t samples) {
  // A count that comes after the LOST records of its gaps is no new gap.
  const std::uint64_t known = std::min(samples, state.awaited_count);
  state.awaited_count -= known;
  if (samples == known) return state.loss_begin;
  // perf may not say on which CPU it lost samples, and then nothing tells when.
  if (state.last.time == 0 && (state.cpu == Cpu::any || now_ == 0)) return 0;
  if (state.open_count == 0) state.loss_begin = state.last.time != 0 ? state.last.time : now_;
  state.open_count += samples - known;
  return state.loss_begin;
}

void GapFinder::end() {
  for (auto& [cpu, state] : cpus_) {
    if (state.open_count != 0) close(state, std::nullopt, now_);
  }
}

void GapFinder::close(CpuState& state, std::optional<Tid> next_thread, std::uint64_t time) {
  const std::uint64_t begin = state.loss_begin;
  report({state.cpu, begin, std::max(begin, time), 0, next_thread.has_value(),
          std::exchange(state.open_count, 0)},
         state.last, next_thread);
}

void GapFinder::report(Gap gap, const Activity& before, std::optional<Tid> next_thread) {
  // How long the missing records would have taken at the CPU's recent rate. That is rough, so it
  // overrules the times in the recording only if it differs by a factor of two.
  constexpr double kLongestNs = 1e18;
  const auto by_rate = static_cast<std::uint64_t>(
      std::min(kLongestNs, static_cast<double>(gap.records) *
                               static_cast<double>(before.interval_sum) / double{kAveraged}));
  const std::uint64_t longest = gap.end - gap.begin;
  std::uint64_t duration = longest;
  if (before.thread_left_time != 0) {
    // The thread moved or exited. Others that shared the CPU may have gone on losing records.
    constexpr std::uint64_t kRecentNs = 100'000'000;
    const bool shared =
        before.thread_change_time != 0 && before.thread_change_time + kRecentNs > gap.begin;
    const std::uint64_t until_left = std::max(before.thread_left_time, gap.begin) - gap.begin;
    duration = std::min(longest, shared && by_rate > 2 * until_left ? by_rate : until_left);
  } else if (!next_thread ||
             (*next_thread != before.thread && by_rate != 0 && by_rate < longest / 2)) {
    // The thread ended during the gap, and its PERF_RECORD_EXIT was lost too.
    duration = by_rate;
  }
  gap.likely_end = gap.begin + duration;
  visitor_.on_gap(gap);
}

}  // namespace collect::decode
