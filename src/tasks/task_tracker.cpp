#include "tasks/task_tracker.h"

#include <algorithm>
#include <utility>

namespace collect::tasks {

void TaskTracker::add(format::Bytes records) {
  format::for_each_record(records, [&](format::Bytes record) {
    const std::uint32_t type = format::header_of(record).type;
    if (!format::is_process_record(type)) return;
    if (type == PERF_RECORD_CGROUP) return cgroups_.add(format::decode_cgroup(record));
    const format::Stamp stamp = layout_.stamp_of(record);
    if (type == PERF_RECORD_FORK && stamp.time != 0 && unfollowed_ && unfollowed_(stamp.tid))
      return;
    horizon_.add_record(stamp.time);
    waiting_.push_back({stamp.time, waiting_bytes_.size()});
    format::Encoder(waiting_bytes_).bytes(record);
  });
}

format::Bytes TaskTracker::record_of(const Waiting& waiting) const {
  const format::Bytes rest = format::Bytes(waiting_bytes_).subspan(waiting.offset);
  return rest.first(format::header_of(rest).size);
}

void TaskTracker::apply_until(std::uint64_t time) {
  applied_until_ = std::max(applied_until_, time);
  std::ranges::stable_sort(waiting_, {}, &Waiting::time);
  auto next = waiting_.begin();
  for (; next != waiting_.end() && next->time <= applied_until_; ++next) {
    if (auto record = format::decode_process_record(record_of(*next))) {
      table_.apply(std::move(*record), next->time);
    }
  }
  waiting_.erase(waiting_.begin(), next);

  format::Buffer rest;
  for (Waiting& each : waiting_) {
    const format::Bytes record = record_of(each);
    each.offset = rest.size();
    format::Encoder(rest).bytes(record);
  }
  waiting_bytes_ = std::move(rest);
}

format::SynthesizedRecords TaskTracker::describe() const {
  format::SynthesizedRecords out(layout_);
  cgroups_.describe(out);
  table_.describe(out);
  for (const Waiting& each : waiting_) {
    const format::Bytes record = record_of(each);
    if (format::header_of(record).type != PERF_RECORD_EXIT) out.add_encoded(record);
  }
  return out;
}

format::SynthesizedRecords TaskTracker::describe_for(const SampleTimes& samples) {
  apply_until(samples.newest());
  format::SynthesizedRecords out(layout_);
  cgroups_.describe(out);
  table_.describe(out, samples);
  return out;
}

}  // namespace collect::tasks
