#include "analysis/profile/overview.h"

#include "decode/sample_walker.h"
#include "format/decoder.h"

namespace collect::analysis {
namespace {

class Surveyor final : public stream::Consumer {
 public:
  void begin(const format::Metadata& metadata, const format::Schema& schema) override {
    metadata_ = &metadata;
    schema_ = &schema;
    overview_.events.resize(metadata.events.size());
  }

  void take(format::Bytes record) override {
    const std::uint32_t type = format::header_of(record).type;
    const std::size_t event = schema_->event_of(record);
    format::Sample sample;
    if (event == format::Schema::kUnknown || !schema_->decode(record, event, sample)) return;
    const format::Stamp& stamp = sample.stamp;
    const format::EventDescription& described = metadata_->events[event];
    auto& by_cpu = overview_.events[event].by_cpu;
    format::Decoder body(record.subspan(format::kHeaderBytes));
    if (type == PERF_RECORD_SAMPLE) {
      ++by_cpu[stamp.cpu != Cpu::any ? stamp.cpu : decode::cpu_by_id(described, stamp)].samples;
      if (overview_.first_time == 0 || stamp.time < overview_.first_time)
        overview_.first_time = stamp.time;
      overview_.last_time = std::max(overview_.last_time, stamp.time);
    } else if (type == PERF_RECORD_LOST_SAMPLES) {
      by_cpu[decode::cpu_of_loss(described, stamp)].lost += body.u64();
      has_sample_losses_ = true;
    } else if (type == PERF_RECORD_LOST) {
      body.u64();
      notices_[{event, decode::cpu_by_id(described, stamp)}] += body.u64();
    } else if (type == PERF_RECORD_THROTTLE) {
      ++overview_.throttles;
    }
  }

  Overview result() {
    // Both kinds of record tell of the same loss, and the rings' notices are the less exact.
    for (const auto& [place, lost] : notices_) {
      if (!has_sample_losses_) overview_.events[place.first].by_cpu[place.second].lost += lost;
    }
    for (Overview::Event& event : overview_.events) {
      for (const auto& [cpu, counts] : event.by_cpu) {
        for (Overview::Counts* sum : {&event.total, &overview_.total, &overview_.by_cpu[cpu]}) {
          sum->samples += counts.samples;
          sum->lost += counts.lost;
        }
      }
    }
    return overview_;
  }

 private:
  const format::Metadata* metadata_ = nullptr;
  const format::Schema* schema_ = nullptr;
  Overview overview_;
  std::map<std::pair<std::size_t, Cpu>, std::uint64_t> notices_;
  bool has_sample_losses_ = false;
};

}  // namespace

Overview survey(perfdata::Recording& recording) {
  Surveyor surveyor;
  const auto order = recording.replay(surveyor);
  Overview overview = surveyor.result();
  overview.order = order;
  return overview;
}

}  // namespace collect::analysis
