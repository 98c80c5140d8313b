#include "export/pprof/profile_builder.h"

#include <collect/error.h>
#include <fmt/core.h>

#include <protozero/pbf_writer.hpp>

#include "decode/event_choice.h"
#include "decode/off_cpu_time.h"
#include "export/pprof/fields.h"
#include "export/pprof/gzip.h"

namespace collect::pprof {
namespace {

bool counts_nanoseconds(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_SOFTWARE && attr.config <= PERF_COUNT_SW_TASK_CLOCK;
}

bool tells_of_switches(const format::EventDescription& event) {
  return event.attr.context_switch != 0 || event.name == "sched:sched_switch" ||
         decode::is_off_cpu_time(event);
}

std::string_view process_name_of(const decode::SampleView& view) {
  return decode::thread_name(view.tasks, main_thread(view.sample.stamp.pid));
}

}  // namespace

ProfileBuilder::ProfileBuilder(Options options)
    : options_(std::move(options)),
      wall_({.profile = {.symbols = options_.symbols, .keys = {}, .events = {}},
             .filter = options_.filter,
             .take_sum = std::bind_front(&ProfileBuilder::add_wall_time, this)}),
      code_(wall_.symbolizer(), strings_),
      labels_(strings_, options_.labels) {
  wall_.stacks().tag_of_frames = [this](std::span<const symbols::Frame> frames) {
    return code_.add_stack(frames, *view_);
  };
}

void ProfileBuilder::begin(const format::Metadata& metadata) {
  metadata_ = &metadata;
  chosen_ = decode::profiled_events(metadata, options_.events);
  has_wall_time_ = options_.events.empty() && options_.filter.cpus.empty() &&
                   std::ranges::any_of(metadata.events, tells_of_switches);
  wall_.begin(metadata);
  code_.begin(metadata);
}

void ProfileBuilder::on_sample(const decode::SampleView& view) {
  const format::EventDescription& event = metadata_->events[view.event];
  format::Stamp stamp = view.sample.stamp;
  if (has_wall_time_) {
    // The scheduler's tracepoints are far too many to look at for this.
    if (event.attr.type != PERF_TYPE_TRACEPOINT || !view.sample.callchain.empty()) {
      Surroundings& known = surroundings_[stamp.tid];
      known.process = process_name_of(view);
      if (!view.cgroup().empty()) known.cgroup = view.cgroup();
    }
    view_ = &view;
    wall_.on_sample(view);
    note_time(stamp.time);
  }
  stamp.cpu = decode::cpu_of(event, stamp);
  if (!chosen_[view.event] || !options_.filter.allows(stamp)) return;
  note_time(stamp.time);
  add(static_cast<std::uint32_t>(view.event),
      {stamp.pid, stamp.tid, process_name_of(view), view.thread_name(), view.cgroup()},
      code_.add_stack(wall_.symbolizer().stack(view), view), {1, view.sample.period});
}

void ProfileBuilder::note_time(std::uint64_t time) {
  if (!options_.filter.allows_time(time)) return;
  if (first_time_ == 0) first_time_ = time;
  last_time_ = std::max(last_time_, time);
}

void ProfileBuilder::add(std::uint32_t event, const LabelSets::Source& source, std::uint32_t stack,
                         const analysis::Tally& tally) {
  const std::uint32_t key = keys_.intern(std::array{event, labels_.add(source), stack});
  if (key == tallies_.size()) tallies_.emplace_back();
  tallies_[key] += tally;
}

void ProfileBuilder::add_wall_time(const analysis::Profile::Origin& origin, analysis::StackId stack,
                                   std::uint64_t ns) {
  const Surroundings& own = surroundings_[origin.tid];
  // A thread that never had a sample is most likely where its process is.
  const Surroundings& known = own.process.empty() ? surroundings_[main_thread(origin.pid)] : own;
  const std::string_view process =
      origin.tid == main_thread(origin.pid) ? origin.comm : known.process;
  const std::uint32_t tag = wall_.stacks().tag(stack);
  add(kWall, {origin.pid, origin.tid, process, origin.comm, known.cgroup, origin.state},
      tag != 0 ? tag : code_.add_label_stack("[no stack]"), {0, ns});
}

void ProfileBuilder::on_switch(const decode::Switch& change) {
  if (!has_wall_time_) return;
  wall_.on_switch(change);
  note_time(change.stamp.time);
}

void ProfileBuilder::on_process_record(const format::ProcessRecord& record, std::uint64_t time) {
  if (has_wall_time_) wall_.on_process_record(record, time);
}

void ProfileBuilder::on_loss(const decode::Loss& loss) {
  if (has_wall_time_) wall_.on_loss(loss);
}

void ProfileBuilder::on_gap(const decode::Gap& gap) {
  if (has_wall_time_) wall_.on_gap(gap);
}

void ProfileBuilder::on_break(std::uint64_t begin, std::uint64_t end) {
  if (has_wall_time_) wall_.on_break(begin, end);
}

void ProfileBuilder::end() {
  if (has_wall_time_ && wall_.shows_waits()) wall_.end();
}

std::vector<ProfileBuilder::Column> ProfileBuilder::columns() const {
  std::vector<Column> all;
  const auto is_taken = [&](const std::string& name) {
    return std::ranges::count(all, name, &Column::name) != 0;
  };
  for (std::uint32_t i = 0; i < chosen_.size(); ++i) {
    const format::EventDescription& event = metadata_->events[i];
    const perf_event_attr& attr = event.attr;
    if (!chosen_[i] || (attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_DUMMY))
      continue;
    // Stores know CPU time by the names that Go's own profiles have.
    const bool is_cpu = counts_nanoseconds(attr) && !is_taken("cpu");
    std::string name = is_cpu ? "cpu" : event.name;
    if (is_taken(name)) name += fmt::format("_{}", i);
    const bool is_time = counts_nanoseconds(attr) || decode::is_off_cpu_time(event);
    all.push_back({i, is_cpu ? "samples" : name + "_samples", "count", &analysis::Tally::samples});
    all.push_back({i, name, is_time ? "nanoseconds" : "count", &analysis::Tally::period});
  }
  if (has_wall_time_) all.push_back({kWall, "wall", "nanoseconds", &analysis::Tally::period});
  if (all.empty()) throw UsageError("the recording has no event that takes samples");
  return all;
}

std::string ProfileBuilder::encode_header(const std::vector<Column>& columns) {
  namespace its = field::profile;
  std::string header;
  protozero::pbf_writer profile(header);
  const auto add_type = [&](field::Tag tag, const Column& column) {
    protozero::pbf_writer type(profile, tag);
    type.add_uint32(field::value_type::kType, strings_(column.name));
    type.add_uint32(field::value_type::kUnit, strings_(column.unit));
  };
  for (const Column& column : columns) add_type(its::kSampleType, column);
  // As in a report, the first event's weights come first.
  const Column& first = *std::ranges::find(columns, &analysis::Tally::period, &Column::value);
  add_type(its::kPeriodType, first);
  profile.add_uint32(its::kDefaultSampleType, strings_(first.name));
  std::uint64_t period = 1;
  if (first.event != kWall) {
    const perf_event_attr& attr = metadata_->events[first.event].attr;
    if (attr.freq == 0) period = attr.sample_period;
    if (attr.freq != 0 && attr.sample_freq != 0 && counts_nanoseconds(attr))
      period = 1'000'000'000 / attr.sample_freq;
  }
  profile.add_uint64(its::kPeriod, period);
  if (metadata_->clock && first_time_ != 0)
    profile.add_uint64(its::kTimeNanos, metadata_->clock->wall_time_of(first_time_));
  profile.add_uint64(its::kDurationNanos, last_time_ - first_time_);
  return header;
}

std::string ProfileBuilder::gzipped(const std::vector<std::string>& comments) {
  const std::vector<Column> types = columns();
  std::string all = encode_header(types) + code_.encode();
  protozero::pbf_writer profile(all);
  std::vector<std::uint64_t> values(types.size());
  for (std::size_t key = 0; key < tallies_.size(); ++key) {
    const std::uint32_t event = keys_[key][0];
    for (std::size_t i = 0; i < types.size(); ++i)
      values[i] = types[i].event == event ? tallies_[key].*types[i].value : 0;
    std::string body = labels_.encode(keys_[key][1]);
    protozero::pbf_writer sample(body);
    const analysis::SequenceTable::Sequence stack = code_.stack(keys_[key][2]);
    sample.add_packed_uint32(field::sample::kLocationId, stack.begin(), stack.end());
    sample.add_packed_uint64(field::sample::kValue, values.begin(), values.end());
    profile.add_message(field::profile::kSample, body);
  }
  for (const std::string& comment : comments)
    profile.add_uint32(field::profile::kComment, strings_(comment));
  for (const std::string& text : strings_.texts())
    profile.add_string(field::profile::kStringTable, text);
  return gzip(all);
}

}  // namespace collect::pprof
