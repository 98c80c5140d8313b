#include "export/csv/sample_rows.h"

#include <collect/error.h>
#include <fmt/compile.h>

#include <ctime>

#include "decode/event_choice.h"
#include "export/csv/cells.h"

namespace collect::csv {
namespace {

constexpr std::array<std::string_view, 14> kSampleColumns = {
    "time_ns", "wall_time", "event", "comm", "pid", "tid", "cpu",
    "period",  "cgroup",    "addr",  "ip",   "sym", "dso", "stack"};

}  // namespace

void SampleRows::begin(const format::Metadata& metadata) {
  metadata_ = &metadata;
  symbolizer_.begin(metadata);
  chosen_ = decode::named_events(metadata, event_names_);
  if (metadata.tracing) payloads_ = decode::Payloads(*metadata.tracing);
  FieldColumns fields(metadata, payloads_, chosen_, kSampleColumns);
  if (rows_ != 0 && fields.names != fields_.value().names) {
    throw UsageError("the stream declares more tracepoints after its first sample",
                     "make a file of it with `collect repair`, and export that");
  }
  fields_ = std::move(fields);
}

void SampleRows::append_heading() {
  for (const std::string_view name : kSampleColumns) (text_ += name) += ',';
  for (const std::string& name : fields_.value().names) {
    append_text(text_, name);
    text_ += ',';
  }
  text_.back() = '\n';
}

void SampleRows::on_sample(const decode::SampleView& view) {
  constexpr std::size_t kFlushBytes = 262144;
  if (!chosen_[view.event]) return;
  if (rows_++ == 0) append_heading();
  const format::EventDescription& event = metadata_->events[view.event];
  const format::Stamp& stamp = view.sample.stamp;
  const auto add_text = [this](std::string_view text) {
    if (!text.empty()) append_text(text_, text);
    text_ += ',';
  };
  const auto add_id = [this](int id) {
    if (id >= 0) append_number(text_, std::int64_t{id});
    text_ += ',';
  };
  if (stamp.time != 0) append_number(text_, stamp.time);
  text_ += ',';
  append_wall_time(stamp.time);
  text_ += ',';
  add_text(event.name);
  add_text(view.thread_name());
  add_id(number(stamp.pid));
  add_id(number(stamp.tid));
  add_id(number(decode::cpu_of(event, stamp)));
  append_number(text_, view.sample.period);
  text_ += ',';
  add_text(view.cgroup());
  if (event.attr.sample_type & PERF_SAMPLE_ADDR)
    fmt::format_to(std::back_inserter(text_), FMT_COMPILE("{:#x}"), view.sample.address);
  text_ += ',';
  append_code(view);
  append_fields(view);
  text_ += '\n';
  if (text_.size() >= kFlushBytes) pause();
}

void SampleRows::append_wall_time(std::uint64_t time) {
  constexpr std::uint64_t kSecond = 1'000'000'000;
  if (!metadata_->clock || time == 0) return;
  const std::uint64_t wall_ns = metadata_->clock->wall_time_of(time);
  if (std::exchange(wall_second_, wall_ns / kSecond) != wall_ns / kSecond) {
    const auto seconds = static_cast<std::time_t>(wall_second_);
    std::tm fields{};
    std::array<char, 64> text{};
    wall_text_.assign(text.data(), std::strftime(text.data(), text.size(), "%FT%T",
                                                 ::gmtime_r(&seconds, &fields)));
  }
  fmt::format_to(std::back_inserter(text_), FMT_COMPILE("{}.{:06}Z"), wall_text_,
                 wall_ns % kSecond / 1000);
}

void SampleRows::append_code(const decode::SampleView& view) {
  const symbols::Frame leaf = symbolizer_.leaf(view);
  const symbols::Function& function = symbolizer_.function(leaf.function);
  // BPF's samples of a tracepoint have no address.
  if (leaf.address != 0)
    fmt::format_to(std::back_inserter(text_), FMT_COMPILE("{:#x}"), leaf.address);
  text_ += ',';
  if (function.resolved) append_text(text_, function.name);
  text_ += ',';
  if (leaf.function != symbols::Symbolizer::kUnknown) append_text(text_, function.dso);
  text_ += ',';
  const bool has_stack = !view.sample.callchain.empty() ||
                         (metadata_->events[view.event].attr.sample_type & PERF_SAMPLE_STACK_USER);
  if (!has_stack) return;
  stack_.clear();
  for (const symbols::Frame& frame : symbolizer_.stack(view))
    (stack_ += stack_.empty() ? "" : " < ") += symbolizer_.function(frame.function).name;
  append_text(text_, stack_);
}

void SampleRows::append_fields(const decode::SampleView& view) {
  const FieldColumns& columns = fields_.value();
  const std::vector<std::size_t>& own = columns.by_event[view.event];
  std::vector<decode::Payloads::Field> fields;
  if (!own.empty())
    fields = payloads_.fields(metadata_->events[view.event].attr.config, view.sample.raw);
  cells_.assign(columns.names.size(), nullptr);
  for (std::size_t i = 0; i < fields.size(); ++i) cells_[own[i]] = &fields[i].value;
  for (const decode::Payloads::Value* cell : cells_) {
    text_ += ',';
    if (cell != nullptr) append_value(text_, *cell);
  }
}

void SampleRows::pause() {
  write_(text_);
  text_.clear();
}

void SampleRows::end() {
  if (rows_ == 0) append_heading();
  pause();
}

}  // namespace collect::csv
