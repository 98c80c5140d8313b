#include "tasks/task_tracker.h"

#include <algorithm>
#include <utility>

namespace collect::tasks {

void TaskTracker::add(format::Bytes records) {
  format::for_each_record(records, [&](format::Bytes record) {
    const std::uint32_t type = format::header_of(record).type;
    if (!format::is_process_record(type)) return;
    const format::Stamp stamp = layout_.stamp_of(record);
    if (type == PERF_RECORD_FORK && stamp.time != 0 && unfollowed_ && unfollowed_(stamp.tid))
      return;
    horizon_.add_record(stamp.time);
    waiting_.push_back({stamp.time, {record.begin(), record.end()}});
  });
}

void TaskTracker::end_round() {
  const std::uint64_t settled = horizon_.end_round();
  std::stable_sort(waiting_.begin(), waiting_.end(),
                   [](const Waiting& a, const Waiting& b) { return a.time < b.time; });
  auto next = waiting_.begin();
  for (; next != waiting_.end() && next->time <= settled; ++next) {
    if (auto record = format::decode_process_record(next->record)) {
      table_.apply(std::move(*record), next->time);
    }
  }
  waiting_.erase(waiting_.begin(), next);
}

format::SynthesizedRecords TaskTracker::describe() const {
  format::SynthesizedRecords out(layout_);
  table_.describe(out);
  for (const Waiting& each : waiting_) {
    if (format::header_of(each.record).type != PERF_RECORD_EXIT) out.add_encoded(each.record);
  }
  return out;
}

}  // namespace collect::tasks
