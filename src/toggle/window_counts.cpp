#include "toggle/window_counts.h"

#include "capture/batch.h"
#include "decode/sample_view.h"

namespace collect::toggle {

WindowCounts::WindowCounts(event::Events events, bool per_cpu, bool by_thread)
    : events_(std::move(events)),
      per_cpu_(per_cpu),
      by_thread_(by_thread),
      toggles_(events_, per_cpu) {
  for (const event::Event& event : events_) {
    if (event.counts_for) counted_.try_emplace(*event.counts_for, &event);
  }
}

void WindowCounts::begin(const format::Metadata& metadata, const format::Schema& schema) {
  metadata_ = &metadata;
  schema_ = &schema;
}

void WindowCounts::take(format::Bytes record) {
  const perf_event_header header = format::header_of(record);
  const std::size_t event = schema_->event_of(record);
  if (header.type == PERF_RECORD_SAMPLE) {
    format::Sample sample;
    schema_->decode(record, event, sample);
    return take_sample(event, sample, (header.misc & capture::kTakenInPause) != 0);
  }
  if (const auto thread = toggles_.follow(record)) last_values_.erase(*thread);
  if (!by_thread_) return;
  if (auto process = format::decode_process_record(record)) {
    tasks_.apply(std::move(*process), schema_->time_of(record, event));
  }
}

void WindowCounts::take_sample(std::size_t event, const format::Sample& sample, bool paused) {
  const format::EventDescription& described = metadata_->events[event];
  const Tid thread = sample.stamp.tid;
  const Cpu cpu = decode::cpu_by_id(described, sample.stamp);
  const auto step = toggles_.take(events_[event], {sample.stamp.pid, thread, 0, cpu}, paused);
  if (auto moved =
          step.former_id ? last_values_.extract(*step.former_id) : LastValues::node_type()) {
    last_values_[thread] = std::move(moved.mapped());
  }
  Row& row = row_for(thread, cpu);
  const auto add = [&](const event::Event& counted, std::uint64_t count) {
    if (counted.counts_for && step.lets_through(counted)) {
      row.totals[*counted.counts_for].count += count;
    }
  };
  if (step.opens_anything()) {
    for (const auto& [index, counted] : counted_) {
      if (step.opens_window(*counted)) ++row.totals[index].windows;
    }
  }
  if (sample.counts.empty()) return add(events_[event], sample.period);

  // Toggles change only at samples, so the whole increase was counted in the state before this one.
  auto& last_values = last_values_[described.attr.inherit && !per_cpu_ ? thread : Tid{0}];
  const format::ReadLayout layout(described.attr.read_format);
  const std::byte* values = sample.counts.data();
  for (std::size_t i = 0; i < layout.entries(values); ++i) {
    const auto id = format::load<std::uint64_t>(values + layout.entry(i).id);
    const event::Event& member = events_[schema_->event_with(id)];
    if (!member.counts_for) continue;
    const auto value = format::load<std::uint64_t>(values + layout.entry(i).value);
    // An interrupt can put two readings out of order. The step back then wraps, and evens out.
    add(member, value - std::exchange(last_values[id], value));
  }
}

WindowCounts::Row& WindowCounts::row_for(Tid thread, Cpu cpu) {
  const int key = per_cpu_ ? number(cpu) : by_thread_ ? number(thread) : 0;
  if (changed_.empty() || changed_.back() != key) changed_.push_back(key);
  Row& row = rows_[key];
  row.totals.resize(counted_.rbegin()->first + 1);
  const tasks::Task* task = by_thread_ ? tasks_.find(thread) : nullptr;
  if (task != nullptr && task->name) row.thread_name = *task->name;
  return row;
}

void WindowCounts::pause() {
  const std::scoped_lock lock(mutex_);
  for (const int key : changed_) published_[key] = rows_[key];
  changed_.clear();
}

WindowCounts::Rows WindowCounts::rows() const {
  const std::scoped_lock lock(mutex_);
  return published_;
}

}  // namespace collect::toggle
