#include "analysis/profile/gap_log.h"

#include <algorithm>

#include "format/decoder.h"

namespace collect::analysis {

void GapLog::begin(const format::Metadata& metadata, const format::Schema& schema) {
  schema_ = &schema;
  events_.resize(metadata.events.size());
  next_.begin(metadata, schema);
}

void GapLog::take(format::Bytes record) {
  const std::size_t event = schema_->event_of(record);
  format::Sample sample;
  if (event != format::Schema::kUnknown && schema_->decode(record, event, sample)) {
    note(record, event, sample.stamp);
    if (format::header_of(record).type == PERF_RECORD_SAMPLE)
      return next_.take_sample(event, sample);
  }
  next_.take(record);
}

void GapLog::note(format::Bytes record, std::size_t index, const format::Stamp& stamp) {
  const format::Metadata& metadata = recording_.metadata();
  Event& event = events_[index];
  const std::uint32_t type = format::header_of(record).type;
  const Cpu cpu = type == PERF_RECORD_LOST_SAMPLES
                      ? decode::cpu_of_loss(metadata.events[index], stamp)
                      : decode::cpu_of(metadata.events[index], stamp);
  format::Decoder body(record.subspan(format::kHeaderBytes));
  if (type == PERF_RECORD_SAMPLE) {
    ++event.recorded;
    Span& last = last_samples_[cpu];
    last = {last.second, stamp.time};
    if (first_sample_ == 0) first_sample_ = stamp.time;
  } else if (type == PERF_RECORD_LOST) {
    body.u64();
    event.noticed[cpu] += body.u64();
    // The notice comes with the first sample that fitted again, which may be timed just before it.
    const auto [earlier, last] = last_samples_[cpu];
    const std::uint64_t since = earlier != 0 && last - earlier > stamp.time - last ? earlier : last;
    mark(full_rings_[cpu], {since == 0 ? stamp.time : std::min(since, stamp.time), stamp.time});
  } else if (type == PERF_RECORD_LOST_SAMPLES) {
    has_counts_ = true;
    const std::uint64_t count = body.u64();
    if (count == 0) return;
    Gaps& gaps = event.lost[cpu];
    gaps.count += count;
    // These have no time. Ours lie near the loss in the file, and perf's at its end.
    const bool placed = stamp.time == 0 && metadata.writer_version.starts_with("collect ");
    const std::uint64_t time = placed ? recording_.newest_time_read() : stamp.time;
    mark(gaps.spans, {time, time});
  } else if (type == PERF_RECORD_THROTTLE) {
    ++event.throttled[cpu].count;
    mark(event.throttled[cpu].spans, {stamp.time, stamp.time});
  }
}

void GapLog::mark(std::vector<Span>& spans, Span span) const {
  if (span.second == 0) return;
  // What is too close to tell apart in a picture of the run is not worth its memory.
  constexpr std::uint64_t kPartsOfTheRun = 256;
  const std::uint64_t near =
      first_sample_ == 0 ? 0
                         : (std::max(span.second, first_sample_) - first_sample_) / kPartsOfTheRun;
  if (spans.empty() || span.first > spans.back().second + near) return spans.push_back(span);
  spans.back() = {std::min(spans.back().first, span.first),
                  std::max(spans.back().second, span.second)};
}

GapLog::ByCpu GapLog::lost(std::size_t event) const {
  ByCpu lost = events_[event].lost;
  // Both kinds of record tell of the same loss, and the rings' notices are the less exact.
  if (!has_counts_) {
    for (const auto& [cpu, count] : events_[event].noticed) lost[cpu].count = count;
  }
  if (lost.empty()) return lost;
  for (const auto& [cpu, spans] : full_rings_) {
    lost[cpu].spans.insert(lost[cpu].spans.end(), spans.begin(), spans.end());
  }
  return lost;
}

std::uint64_t total_of(const GapLog::ByCpu& gaps) {
  std::uint64_t total = 0;
  for (const auto& [cpu, each] : gaps) total += each.count;
  return total;
}

}  // namespace collect::analysis
