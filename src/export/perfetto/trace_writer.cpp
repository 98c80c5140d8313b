#include "export/perfetto/trace_writer.h"

#include "decode/event_choice.h"
#include "export/perfetto/event_marks.h"
#include "export/perfetto/missing_records.h"
#include "export/perfetto/schedule_reader.h"
#include "export/perfetto/stack_samples.h"
#include "format/wait_events.h"
#include "os/text.h"

namespace collect::perfetto {

struct TraceWriter::Parts {
  Parts(TraceFile::Write write, symbols::Symbolizer& symbolizer, decode::SampleFilter filter)
      : file(std::move(write)),
        selection(std::move(filter)),
        marks(tracks, threads, selection, symbolizer) {}

  TraceFile file;
  Selection selection;
  Threads threads{file};
  Schedule schedule{file, threads, selection};
  ScheduleReader schedule_reader{schedule, threads};
  Tracks tracks{file, threads, selection};
  MissingRecords missing{tracks, selection};
  EventMarks marks;
  decode::Payloads payloads{format::TracingData{}};
  std::vector<Role> roles;
  /// By event.
  std::map<std::size_t, StackSamples> samples;
};

TraceWriter::TraceWriter(std::function<void(std::string_view)> write,
                         symbols::Symbolizer& symbolizer, Options options)
    : symbolizer_(symbolizer),
      event_names_(std::move(options.events)),
      parts_(std::make_unique<Parts>(std::move(write), symbolizer, std::move(options.filter))) {}

TraceWriter::~TraceWriter() = default;

void TraceWriter::begin(const format::Metadata& metadata) {
  const bool is_first = std::exchange(metadata_, &metadata) == nullptr;
  if (is_first) describe_machine();
  symbolizer_.begin(metadata);
  chosen_ = decode::named_events(metadata, event_names_);
  if (metadata.tracing) parts_->payloads = decode::Payloads(*metadata.tracing);
  parts_->roles = roles_of(metadata, parts_->payloads, chosen_);
  parts_->marks.begin(metadata, parts_->payloads);
  parts_->schedule_reader.begin(metadata, chosen_);
  for (std::size_t i = 0; i < metadata.events.size(); ++i) {
    if (metadata.events[i].name == format::kThreadStateEvent) thread_state_event_ = i;
    if (metadata.events[i].attr.write_backward) parts_->schedule.is_dump = true;
  }
}

void TraceWriter::describe_machine() {
  parts_->file.add_packet([this](Message& packet) {
    // The release tells Perfetto what the bits of a thread's state mean.
    Message info(packet, field::packet::kSystemInfo);
    Message names(info, field::system_info::kUtsname);
    names.add_string(field::utsname::kSysname, "Linux");
    names.add_string(field::utsname::kRelease, os::printable(metadata_->kernel_release));
    names.add_string(field::utsname::kMachine, os::printable(metadata_->architecture));
  });
  const auto& reference = metadata_->clock;
  if (!reference) return;
  parts_->file.add_packet([&](Message& packet) {
    // Perfetto takes every time in a trace to be of its BOOTTIME.
    constexpr std::uint32_t kRealtime = 1;
    constexpr std::uint32_t kBoottime = 6;
    Message snapshot(packet, field::packet::kClockSnapshot);
    for (const auto& [id, time] :
         {std::pair(kBoottime, reference->clock_ns), std::pair(kRealtime, reference->wall_ns)}) {
      Message clock(snapshot, field::clock_snapshot::kClocks);
      clock.add_uint32(field::clock::kId, id);
      clock.add_uint64(field::clock::kTimestamp, time);
    }
  });
}

void TraceWriter::on_sample(const decode::SampleView& view) {
  Parts& parts = *parts_;
  const format::Stamp& stamp = view.sample.stamp;
  if (stamp.time == 0) {
    ++outcome_.samples_without_time;
    return;
  }
  now_ = std::max(now_, stamp.time);
  if (view.event == thread_state_event_) take_thread_state(view);
  const Role& role = parts.roles[view.event];
  // These are the other events by which `collect why` knows how long the recording lasts.
  const bool is_tracepoint = metadata_->events[view.event].attr.type == PERF_TYPE_TRACEPOINT;
  if (role.kind == Role::Kind::span || (role.kind == Role::Kind::instant && !is_tracepoint))
    parts.schedule.advance_to(stamp.time);
  if (!chosen_[view.event]) return;
  const Cpu cpu = decode::cpu_of(metadata_->events[view.event], stamp);
  // Of a switch with a stack, the schedule shows all but the stack.
  if (parts.schedule_reader.on_sample(view, cpu) && view.sample.callchain.empty()) return;
  if (event_names_.empty() && parts.schedule_reader.repeats_switches(view.event)) {
    ++outcome_.runtime_samples;
    return;
  }
  if (role.kind == Role::Kind::stack_sample) return add_stack_sample(view, cpu);
  parts.marks.on_sample(view, role, cpu);
}

void TraceWriter::add_stack_sample(const decode::SampleView& view, Cpu cpu) {
  const format::Stamp& stamp = view.sample.stamp;
  const Selection& selection = parts_->selection;
  if (!selection.has_task(stamp.pid, stamp.tid) || !selection.has_cpu(cpu) ||
      !selection.has_time(stamp.time)) {
    return;
  }
  if (number(stamp.tid) > 0) parts_->threads.describe(parts_->threads.of(stamp), stamp.time);
  parts_->samples
      .try_emplace(view.event, parts_->file, symbolizer_, metadata_->events[view.event].name)
      .first->second.add(view, cpu);
}

void TraceWriter::take_thread_state(const decode::SampleView& view) {
  if (view.sample.raw.size() < sizeof(format::ThreadState)) return;
  const auto state = format::load<format::ThreadState>(view.sample.raw.data());
  const bool pauses = (state.flags & format::ThreadState::kBeforePause) != 0;
  if (paused_at_ != 0 && !pauses) parts_->schedule.resume(now_);
  parts_->schedule.advance_to(now_);
  if (pauses == (paused_at_ != 0)) return;
  if (pauses) {
    parts_->schedule.stop_all();
    parts_->marks.on_break(now_);
  } else {
    parts_->missing.on_break(paused_at_, now_, "paused");
  }
  paused_at_ = pauses ? now_ : 0;
  parts_->schedule_reader.is_paused = pauses;
}

void TraceWriter::on_switch(const decode::Switch& change) {
  if (change.stamp.time == 0) return;
  now_ = std::max(now_, change.stamp.time);
  parts_->schedule_reader.on_switch(change);
}

void TraceWriter::on_process_record(const format::ProcessRecord& record, std::uint64_t time) {
  Schedule& schedule = parts_->schedule;
  // A dump tells of tasks from long before its first sample, and those times are not its own.
  if (now_ != 0) now_ = std::max(now_, time);
  if (schedule.now() != 0) schedule.advance_to(time);
  parts_->threads.on_process_record(record, time);
  if (const auto* exit = std::get_if<format::Exit>(&record)) {
    parts_->marks.on_exit(exit->tid, now_);
    parts_->schedule_reader.on_exit(exit->tid);
  }
}

void TraceWriter::on_throttle(const decode::Throttle& throttle) {
  parts_->missing.on_throttle(throttle, metadata_->events[throttle.event].name);
}

void TraceWriter::on_loss(const decode::Loss& loss) {
  if (loss.count == 0 || now_ == 0) return;
  if (loss.time != 0 && Schedule::can_show(loss.cpu)) parts_->schedule.on_loss(loss.cpu, loss.time);
  parts_->missing.on_loss(loss, metadata_->events[loss.event].name, now_);
}

void TraceWriter::on_gap(const decode::Gap& gap) {
  if (Schedule::can_show(gap.cpu)) parts_->schedule.on_gap(gap.cpu, gap.begin, gap.end);
  parts_->marks.on_gap(gap.cpu, gap.begin);
  parts_->missing.on_gap(gap);
}

void TraceWriter::on_break(std::uint64_t begin, std::uint64_t end) {
  parts_->schedule.stop_all();
  parts_->schedule.resume(end);
  parts_->marks.on_break(begin);
  parts_->missing.on_break(begin, end, "between two files");
}

void TraceWriter::end() {
  parts_->marks.finish();
  parts_->schedule.finish();
  parts_->file.flush();
  outcome_.events = parts_->file.events();
  outcome_.switches_without_cpu = parts_->schedule_reader.switches_without_cpu();
  outcome_.from_pid_namespace = parts_->schedule_reader.is_from_pid_namespace();
}

}  // namespace collect::perfetto
