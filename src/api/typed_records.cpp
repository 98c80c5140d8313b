#include "api/typed_records.h"

namespace collect::api {

void TypedRecords::Visitor::on_process_record(const format::ProcessRecord& record,
                                              std::uint64_t time) {
  using Kind = TaskChange::Kind;
  if (const auto* map = std::get_if<format::Mmap>(&record); map != nullptr && handlers_.on_map) {
    handlers_.on_map(
        {time, map->pid, map->start, map->length, map->offset, map->path, map->build_id});
  }
  if (!handlers_.on_task) return;
  if (const auto* fork = std::get_if<format::Fork>(&record)) {
    handlers_.on_task({Kind::started, time, fork->pid, fork->tid, fork->parent_tid});
  } else if (const auto* comm = std::get_if<format::Comm>(&record)) {
    handlers_.on_task(
        {comm->exec ? Kind::executed : Kind::renamed, time, comm->pid, comm->tid, {}, comm->name});
  } else if (const auto* exit = std::get_if<format::Exit>(&record)) {
    handlers_.on_task({Kind::exited, time, exit->pid, exit->tid});
  }
}

void TypedRecords::Visitor::on_sample(const decode::SampleView& view) {
  if (!handlers_.on_sample) return;
  const format::EventDescription& event = metadata_->events[view.event];
  const format::Sample& sample = view.sample;
  callchain_.clear();
  std::size_t kernel_frames = 0;
  view.for_each_frame([&](std::uint64_t address, bool in_kernel) {
    callchain_.push_back(address);
    if (in_kernel) ++kernel_frames;
  });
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
      .kernel_frames = kernel_frames,
      .stack = [this, &view] { return stack_of(view); },
  });
}

void TypedRecords::Visitor::on_switch(const decode::Switch& change) {
  if (!handlers_.on_switch) return;
  const format::Stamp& stamp = change.stamp;
  handlers_.on_switch({stamp.time, stamp.pid, stamp.tid, stamp.cpu, change.out, change.preempted,
                       change.other_pid, change.other_tid});
}

void TypedRecords::Visitor::on_loss(const decode::Loss& loss) {
  if (handlers_.on_loss) handlers_.on_loss({loss.event, loss.cpu, loss.count, loss.time});
}

void TypedRecords::Visitor::on_missed_periods(const decode::Loss& missed) {
  if (handlers_.on_missed_periods) {
    handlers_.on_missed_periods({missed.event, missed.cpu, missed.count});
  }
}

void TypedRecords::Visitor::on_gap(const decode::Gap& gap) {
  if (handlers_.on_gap) handlers_.on_gap({gap.cpu, gap.begin, gap.end, gap.likely_end, gap.ended});
}

std::vector<StackFrame> TypedRecords::Visitor::stack_of(const decode::SampleView& view) {
  if (!symbolizer_) {
    symbolizer_.emplace(symbols::SymbolOptions{
        .symfs = handlers_.symbols.symfs, .kallsyms = handlers_.symbols.kallsyms, .live = live_});
    symbolizer_->begin(*metadata_);
  }
  std::vector<StackFrame> stack;
  for (const symbols::Frame& frame : symbolizer_->stack(view)) {
    const symbols::Function& function = symbolizer_->function(frame.function);
    stack.push_back({frame.address, function.resolved ? function.name : "", frame.offset,
                     function.dso, frame.file_offset, function.in_kernel, frame.inlined});
  }
  return stack;
}

std::vector<std::string> TypedRecords::Visitor::symbol_warnings() const {
  return symbolizer_ ? symbolizer_->warnings() : std::vector<std::string>{};
}

Fields TypedRecords::Visitor::fields_of(const decode::SampleView& view) {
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
