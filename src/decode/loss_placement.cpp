#include "decode/loss_placement.h"

#include <algorithm>

#include "format/process_records.h"

namespace collect::decode {

std::uint64_t LossPlacement::sort_time(format::Bytes record, std::uint64_t time,
                                       std::uint64_t delivered_time) {
  const std::uint32_t type = format::header_of(record).type;
  if (type == PERF_RECORD_SAMPLE && record.size() >= 2 * format::kHeaderBytes) {
    // The usual case, without a call: a sample of collect's, with no gap before it.
    const auto id = format::load<std::uint64_t>(&record[format::Layout::kSampleIdOffset]);
    const auto [recent_id, state] = recent_[id % recent_.size()];
    if (state != nullptr && recent_id == id && !state->gap_is_counted) {
      state->last_time = std::max(state->last_time, time);
      return time;
    }
  }
  return sort_time_slowly(record, time, delivered_time);
}

std::uint64_t LossPlacement::sort_time_slowly(format::Bytes record, std::uint64_t time,
                                              std::uint64_t delivered_time) {
  const std::uint32_t type = format::header_of(record).type;
  const bool untimed_loss = type == PERF_RECORD_LOST_SAMPLES && time == 0;
  newest_time_ = std::max(newest_time_, time);
  if (!written_by_collect_) written_by_collect_ = metadata_.writer_version.starts_with("collect ");
  if (!*written_by_collect_) return untimed_loss ? newest_time_ : time;
  // Process records travel in batches of their own, so their order says nothing about a gap.
  if (format::is_process_record(type) || record.size() < 2 * format::kHeaderBytes) return time;

  CpuState& state = state_of(format::Layout::id_of(record));
  if (untimed_loss) {
    state.gap_is_counted = true;
    return std::max(state.gap_begin != 0 ? state.gap_begin : state.last_time, delivered_time);
  }
  if (state.gap_is_counted) state = {state.last_time};
  if (type == PERF_RECORD_LOST && state.gap_begin == 0) state.gap_begin = state.last_time;
  state.last_time = std::max(state.last_time, time);
  return time;
}

LossPlacement::CpuState& LossPlacement::state_of(std::uint64_t id) {
  auto& [recent_id, state] = recent_[id % recent_.size()];
  if (state != nullptr && recent_id == id) return *state;
  if (by_id_.empty()) {
    for (const format::EventDescription& event : metadata_.events) {
      for (const auto& [declared, cpu] : event.ids) by_id_[declared] = &cpus_[cpu];
    }
  }
  const auto found = by_id_.find(id);
  recent_id = id;
  state = found != by_id_.end() ? found->second : &cpus_[Cpu::any];
  return *state;
}

}  // namespace collect::decode
