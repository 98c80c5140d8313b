#include "decode/sample_walker.h"

#include <collect/error.h>

#include <algorithm>

#include "format/decoder.h"

namespace collect::decode {

std::string_view SampleView::thread_name() const {
  const tasks::Task* task = tasks.find(sample.stamp.tid);
  if (task != nullptr && task->name) return *task->name;
  return sample.stamp.tid == Tid{0} ? "swapper" : "";
}

const tasks::Task* SampleView::task() const {
  const tasks::Task* thread = tasks.find(sample.stamp.tid);
  return thread != nullptr ? thread : tasks.find(main_thread(sample.stamp.pid));
}

std::string_view name_of(const format::Mmap* map) {
  if (map == nullptr) return "[unknown]";
  return map->path.starts_with("[kernel.kallsyms]") ? "[kernel.kallsyms]"
                                                    : std::string_view(map->path);
}

Cpu cpu_by_id(const format::EventDescription& event, const format::Stamp& stamp) {
  const auto found = event.ids.find(stamp.id);
  return found != event.ids.end() && found->second != Cpu::any ? found->second : stamp.cpu;
}

Cpu cpu_of_loss(const format::EventDescription& event, const format::Stamp& stamp) {
  // perf leaves the CPU at 0, so only an id or a stamp of the kernel's tells it.
  return stamp.id == 0 && stamp.time == 0 ? Cpu::any : cpu_by_id(event, stamp);
}

void SampleWalker::begin(const format::Metadata& metadata, const format::Schema& schema) {
  metadata_ = &metadata;
  schema_ = &schema;
  const auto has_cpu = [](const auto& event) {
    return (event.attr.sample_type & PERF_SAMPLE_CPU) != 0;
  };
  if (!filter_.cpus.empty() &&
      std::none_of(metadata.events.begin(), metadata.events.end(), has_cpu)) {
    throw UsageError("these samples do not say which CPU they are from",
                     "record with `Sampling::with_cpu`");
  }
  visitor_.begin(metadata);
}

void SampleWalker::take(format::Bytes record) {
  const std::uint32_t type = format::header_of(record).type;
  const std::size_t event = schema_->event_of(record);
  format::Sample sample;
  if (event == format::Schema::kUnknown || !schema_->decode(record, event, sample)) {
    if (type == PERF_RECORD_SAMPLE) ++damaged_;
    return;
  }
  if (type == PERF_RECORD_SAMPLE) return take_sample(event, sample);

  format::Decoder body(record.subspan(format::kHeaderBytes));
  if (type == PERF_RECORD_LOST) {
    body.u64();
    lost_in_notices_ += body.u64();
  } else if (type == PERF_RECORD_LOST_SAMPLES) {
    const std::uint64_t count = body.u64();
    lost_samples_ += count;
    visitor_.on_loss(event, cpu_of_loss(metadata_->events[event], sample.stamp), count);
  } else if (auto process = format::decode_process_record(record)) {
    std::uint64_t time = sample.stamp.time;
    if (type == PERF_RECORD_FORK) {
      // Its own time tells a birth from a description, also where records have no trailers.
      body.bytes(16);
      time = body.u64();
    }
    if (const auto* exit = std::get_if<format::Exit>(&*process)) visitor_.on_exit(exit->tid, time);
    tasks_.apply(std::move(*process), time);
  }
}

void SampleWalker::take_sample(std::size_t event, format::Sample& sample) {
  const std::uint64_t read_format = metadata_->events[event].attr.read_format;
  if (sample.counts.empty() || !(read_format & PERF_FORMAT_ID)) {
    if (passes(event, sample.stamp)) visitor_.on_sample({event, sample, tasks_});
    return;
  }
  // As in perf, each count that has moved is a sample of its event, with the step as its period.
  const format::ReadLayout layout(read_format);
  const std::byte* values = sample.counts.data();
  const format::Bytes raw = sample.raw;
  for (std::size_t i = 0; i < layout.entries(values); ++i) {
    const auto id = format::load<std::uint64_t>(values + layout.entry(i).id);
    const auto count = format::load<std::uint64_t>(values + layout.entry(i).value);
    const std::size_t member = schema_->event_with(id);
    if (member == format::Schema::kUnknown) continue;
    sample.period = count - std::exchange(last_counts_[id], count);
    sample.raw = member == event ? raw : format::Bytes{};
    if (sample.period != 0 && passes(member, sample.stamp))
      visitor_.on_sample({member, sample, tasks_});
  }
}

bool SampleWalker::passes(std::size_t event, const format::Stamp& stamp) const {
  const auto allows = [](const auto& set, auto value) {
    return set.empty() || set.contains(value);
  };
  const auto covers = [&](const auto& range) {
    return stamp.time >= range.first && stamp.time <= range.second;
  };
  if (filter_.output_readers.contains(stamp.pid)) {
    const std::string& name = metadata_->events[event].name;
    if (name.starts_with("raw_syscalls:") || name.starts_with("syscalls:") ||
        name.starts_with("io_uring:"))
      return false;
  }
  return allows(filter_.processes, stamp.pid) && allows(filter_.threads, stamp.tid) &&
         allows(filter_.cpus, stamp.cpu) &&
         (filter_.times.empty() || std::any_of(filter_.times.begin(), filter_.times.end(), covers));
}

}  // namespace collect::decode
