#include "decode/record_decoder.h"

#include <collect/error.h>

#include <algorithm>
#include <utility>

#include "decode/off_cpu_time.h"
#include "decode/retold_records.h"
#include "format/decoder.h"

namespace collect::decode {
namespace {

format::Decoder body_of(format::Bytes record) {
  return format::Decoder(record.subspan(format::kHeaderBytes));
}

/// The stamp, with the task that the record's body names, if it names one.
format::Stamp subject_of(format::Bytes record, format::Stamp stamp) {
  const std::uint32_t type = format::header_of(record).type;
  const bool has_parent = type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT;
  if (!has_parent && type != PERF_RECORD_COMM && type != PERF_RECORD_MMAP &&
      type != PERF_RECORD_MMAP2 && type != PERF_RECORD_NAMESPACES) {
    return stamp;
  }
  format::Decoder body = body_of(record);
  stamp.pid = body.take<Pid>();
  if (has_parent) body.take<Pid>();
  stamp.tid = body.take<Tid>();
  return stamp;
}

}  // namespace

void RecordDecoder::begin(const format::Metadata& metadata, const format::Schema& schema) {
  metadata_ = &metadata;
  schema_ = &schema;
  recent_counters_ = {};
  const auto off_cpu = std::ranges::find_if(metadata.events, is_off_cpu_time);
  if (off_cpu != metadata.events.end()) {
    off_cpu_event_ = static_cast<std::size_t>(off_cpu - metadata.events.begin());
    exited_tasks_.keep_all();
  }
  const auto has_cpu = [](const auto& event) {
    return (event.attr.sample_type & PERF_SAMPLE_CPU) != 0;
  };
  if (!filter_.cpus.empty() &&
      std::none_of(metadata.events.begin(), metadata.events.end(), has_cpu)) {
    throw UsageError("these samples do not say which CPU they are from",
                     "record with `Sampling::with_cpu`");
  }
  event_switch_.begin(metadata);
  visitor_.begin(metadata);
}

void RecordDecoder::take(format::Bytes record) {
  const std::uint32_t type = format::header_of(record).type;
  if (type == format::kFinishedRound) return visitor_.on_round();
  const std::size_t event = schema_->event_of(record);
  format::Sample sample;
  if (event == format::Schema::kUnknown || !schema_->decode(record, event, sample)) {
    if (type == PERF_RECORD_SAMPLE) ++damaged_;
    return;
  }
  if (type == PERF_RECORD_SAMPLE) {
    if (event == off_cpu_event_ && !unpack_off_cpu_time(sample, totals_.last_sample_time())) {
      ++damaged_;
      return;
    }
    return take_sample(event, sample);
  }

  format::Stamp& stamp = sample.stamp;
  // perf gives this time to some records that it makes up.
  if (stamp.time == UINT64_MAX) stamp.time = 0;
  take_other_record(record, event, stamp);
  show_raw_record(record, event, stamp);
}

void RecordDecoder::take_other_record(format::Bytes record, std::size_t event,
                                      const format::Stamp& stamp) {
  const std::uint32_t type = format::header_of(record).type;
  switch (type) {
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE: return take_switch(record, event, stamp);
    case PERF_RECORD_LOST_SAMPLES: return take_lost_samples(record, event, stamp);
    case DeferredStacks::kRecordType: return deferred_stacks_.complete(stamp.tid, record);
    case PERF_RECORD_LOST: {
      format::Decoder body = body_of(record);
      body.u64();  // The id.
      const std::uint64_t records = body.u64();
      const Counters& counters = counters_of(event, stamp);
      counters.totals->lost_by_ring += records;
      return gaps_.on_lost(*counters.cpu, records, stamp.tid, stamp.time);
    }
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE: {
      const Counters& counters = counters_of(event, stamp);
      const bool throttled = type == PERF_RECORD_THROTTLE;
      if (throttled) ++counters.totals->totals.throttles;
      return visitor_.on_throttle({event, counters.cpu->cpu, stamp.time, throttled});
    }
    case PERF_RECORD_CGROUP: {
      format::Cgroup cgroup = format::decode_cgroup(record);
      cgroups_[cgroup.id] = std::move(cgroup.path);
      return;
    }
    default: return take_process_record(record, stamp);
  }
}

void RecordDecoder::show_raw_record(format::Bytes record, std::size_t event,
                                    const format::Stamp& stamp) {
  const format::Stamp subject = subject_of(record, stamp);
  if (filters_ && !(filter_.allows(subject) && has_wanted_name(subject.tid))) return;
  visitor_.on_raw_record({event, record, stamp, subject.tid, tasks_});
}

void RecordDecoder::next_file(const stream::FileChange& change) {
  retold_before_ = change.is_break ? change.first_time : change.last_time + 1;
  if (change.is_break) visitor_.on_break(change.last_time, change.first_time);
}

void RecordDecoder::end() {
  deferred_stacks_.release_all();
  gaps_.end();
  visitor_.end();
}

inline const RecordDecoder::Counters& RecordDecoder::counters_of(std::size_t event,
                                                                 const format::Stamp& stamp) {
  const std::uint64_t slot = stamp.id != 0 ? stamp.id : static_cast<unsigned>(number(stamp.cpu));
  Counters& counters = recent_counters_[slot % recent_counters_.size()];
  if (counters.event != event || counters.id != stamp.id || counters.cpu_in_stamp != stamp.cpu) {
    counters = find_counters(event, stamp);
  }
  return counters;
}

RecordDecoder::Counters RecordDecoder::find_counters(std::size_t event,
                                                     const format::Stamp& stamp) {
  const Cpu cpu = cpu_of(metadata_->events[event], stamp);
  return {event, stamp.id, stamp.cpu, &totals_.entry(event, cpu), &gaps_.state_of(cpu)};
}

void RecordDecoder::take_sample(std::size_t event, format::Sample& sample) {
  const Counters& counters = counters_of(event, sample.stamp);
  totals_.add_sample(*counters.totals, sample.stamp.time);
  gaps_.on_record(*counters.cpu, sample.stamp.tid, sample.stamp.time);
  if (!sample.counts.empty() && (metadata_->events[event].attr.read_format & PERF_FORMAT_ID)) {
    return take_group_counts(event, sample);
  }
  show_sample(event, sample);
}

/// As in perf, each count that has moved is a sample of its event, with the step as its period.
void RecordDecoder::take_group_counts(std::size_t event, format::Sample& sample) {
  const format::ReadLayout layout(metadata_->events[event].attr.read_format);
  const std::byte* values = sample.counts.data();
  const format::Bytes raw = sample.raw;
  for (std::size_t i = 0; i < layout.entries(values); ++i) {
    const auto id = format::load<std::uint64_t>(values + layout.entry(i).id);
    const auto count = format::load<std::uint64_t>(values + layout.entry(i).value);
    const std::size_t member = schema_->event_with(id);
    if (member == format::Schema::kUnknown) continue;
    sample.period = count - std::exchange(last_counts_[id], count);
    sample.raw = member == event ? raw : format::Bytes{};
    if (sample.period != 0) show_sample(member, sample);
  }
}

bool RecordDecoder::has_wanted_name(Tid thread) const {
  return filter_.comms.empty() || filter_.comms.contains(thread_name(tasks_, thread));
}

bool RecordDecoder::passes_filter(std::size_t event, const format::Stamp& stamp) const {
  if (!filter_.allows(stamp) || !has_wanted_name(stamp.tid)) return false;
  if (!filter_.output_readers.contains(stamp.pid)) return true;
  const std::string& name = metadata_->events[event].name;
  return !name.starts_with("raw_syscalls:") && !name.starts_with("syscalls:") &&
         !name.starts_with("syscall-") && !name.starts_with("io_uring:");
}

inline void RecordDecoder::show_sample(std::size_t event, const format::Sample& sample) {
  if (filters_ && !(passes_filter(event, sample.stamp) && event_switch_.passes(event))) return;
  if (DeferredStacks::is_deferred(sample)) return deferred_stacks_.hold(event, sample);
  visitor_.on_sample({event, sample, tasks_, &cgroups_});
}

void RecordDecoder::take_switch(format::Bytes record, std::size_t event, format::Stamp stamp) {
  const perf_event_header header = format::header_of(record);
  GapFinder::CpuState& cpu = *counters_of(event, stamp).cpu;
  gaps_.on_record(cpu, stamp.tid, stamp.time);
  stamp.cpu = cpu.cpu;
  if (!filter_.allows(stamp) || !has_wanted_name(stamp.tid)) return;
  Switch change{stamp, (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0};
  change.preempted = change.out && (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
  if (header.type == PERF_RECORD_SWITCH_CPU_WIDE) {
    format::Decoder body = body_of(record);
    change.other_pid = body.take<Pid>();
    change.other_tid = body.take<Tid>();
  }
  visitor_.on_switch(change);
}

void RecordDecoder::take_lost_samples(format::Bytes record, std::size_t event,
                                      const format::Stamp& stamp) {
  // perf leaves the stamp's CPU at 0, so only an id, or a time from the kernel, tells the CPU.
  const Cpu cpu =
      stamp.id == 0 && stamp.time == 0 ? Cpu::any : cpu_by_id(metadata_->events[event], stamp);
  const bool missed = (format::header_of(record).misc & format::kMiscMissedPeriods) != 0;
  Loss loss{event, cpu, body_of(record).u64()};
  totals_.add_lost_samples(totals_.entry(event, cpu), loss.count, missed);
  if (missed) return visitor_.on_missed_periods(loss);
  loss.time = gaps_.on_lost_samples(gaps_.state_of(cpu), loss.count);
  visitor_.on_loss(loss);
}

void RecordDecoder::take_process_record(format::Bytes record, const format::Stamp& stamp) {
  auto process = format::decode_process_record(record);
  if (!process) return;
  std::uint64_t time = stamp.time;
  if (time == 0 && std::holds_alternative<format::Fork>(*process)) {
    // Where records have no trailers, only the time in the body tells a birth from the description
    // of a task that was already running.
    format::Decoder body = body_of(record);
    body.bytes(16);
    time = body.u64();
  }
  const bool is_retold = time < retold_before_;
  if (is_retold && !keep_only_news(*process, time, tasks_)) return;
  if (const auto* exit = std::get_if<format::Exit>(&*process)) {
    gaps_.on_exit(exit->tid, time);
    deferred_stacks_.release(exit->tid);
  }
  visitor_.on_process_record(*process, is_retold ? 0 : time);
  exited_tasks_.apply(std::move(*process), time);
}

}  // namespace collect::decode
