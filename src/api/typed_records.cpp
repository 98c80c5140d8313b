#include "api/typed_records.h"

namespace collect::api {

void TypedRecords::begin(const format::Metadata& metadata, const format::Schema& schema) {
  schema_ = &schema;
  walker_.begin(metadata, schema);
}

void TypedRecords::take(format::Bytes record) {
  walker_.take(record);
  if (format::header_of(record).type == PERF_RECORD_SAMPLE) return;
  const std::size_t event = schema_->event_of(record);
  const auto process = format::decode_process_record(record);
  if (process && event != format::Schema::kUnknown) {
    announce(*process, schema_->time_of(record, event));
  }
}

void TypedRecords::announce(const format::ProcessRecord& record, std::uint64_t time) const {
  using Kind = TaskChange::Kind;
  const RecordHandlers& handlers = samples_.handlers();
  if (const auto* map = std::get_if<format::Mmap>(&record); map != nullptr && handlers.on_map) {
    handlers.on_map(
        {time, map->pid, map->start, map->length, map->offset, map->path, map->build_id});
  }
  if (!handlers.on_task) return;
  if (const auto* fork = std::get_if<format::Fork>(&record)) {
    handlers.on_task({Kind::started, time, fork->pid, fork->tid, fork->parent_tid});
  } else if (const auto* comm = std::get_if<format::Comm>(&record)) {
    handlers.on_task(
        {comm->exec ? Kind::executed : Kind::renamed, time, comm->pid, comm->tid, {}, comm->name});
  } else if (const auto* exit = std::get_if<format::Exit>(&record)) {
    handlers.on_task({Kind::exited, time, exit->pid, exit->tid});
  }
}

void TypedRecords::Samples::on_sample(const decode::SampleView& view) {
  if (!handlers_.on_sample) return;
  const format::EventDescription& event = metadata_->events[view.event];
  const format::Sample& sample = view.sample;
  callchain_.clear();
  view.for_each_frame([&](std::uint64_t address, bool) { callchain_.push_back(address); });
  handlers_.on_sample({
      .event = view.event,
      .event_name = event.name,
      .time = sample.stamp.time,
      .pid = sample.stamp.pid,
      .tid = sample.stamp.tid,
      .cpu = decode::cpu_by_id(event, sample.stamp),
      .thread_name = view.thread_name(),
      .ip = sample.ip,
      .in_kernel = sample.in_kernel,
      .period = sample.period,
      .data_address = sample.address,
      .callchain = callchain_,
      .raw = sample.raw,
      .fields = [this, &view] { return fields_of(view); },
  });
}

void TypedRecords::Samples::on_loss(std::size_t event, Cpu cpu, std::uint64_t samples) {
  if (handlers_.on_loss) handlers_.on_loss({event, cpu, samples});
}

Fields TypedRecords::Samples::fields_of(const decode::SampleView& view) {
  const perf_event_attr& attr = metadata_->events[view.event].attr;
  if (attr.type != PERF_TYPE_TRACEPOINT || !metadata_->tracing) return {};
  if (!payloads_) payloads_.emplace(*metadata_->tracing);
  Fields fields;
  for (auto& [name, value] : payloads_->fields(attr.config, view.sample.raw)) {
    fields.emplace(name, std::move(value));
  }
  return fields;
}

}  // namespace collect::api
