#include "record/run.h"

#include <fmt/core.h>

#include <algorithm>

#include "attach/bpf_attachment.h"
#include "attach/cpu_attachment.h"
#include "attach/machine_attachment.h"
#include "attach/task_attachment.h"
#include "capture/sizing.h"
#include "event/advice.h"
#include "event/toggles.h"
#include "os/limits.h"
#include "os/text.h"
#include "record/host.h"
#include "tasks/cgroup_log.h"
#include "tasks/describe_kernel.h"

namespace collect::record {
namespace {

Scheduling claim_resources(const Resources& resources) {
  if (resources.raise_limits) {
    os::raise_file_limit();
    os::raise_locked_memory_limit();
  }
  return os::raise_priority(resources.realtime_priority);
}

std::uint64_t choose_pool_bytes(std::uint64_t wanted, std::size_t readers) {
  const std::uint64_t memory = os::usable_memory_bytes();
  if (wanted == 0) return capture::default_pool_bytes(readers, memory);
  const std::uint64_t least = capture::BatchQueues::smallest_pool_bytes(readers);
  if (wanted < least || wanted > memory) {
    throw UsageError(
        fmt::format("a buffer of {} is too {} here", os::format_bytes(wanted),
                    wanted < least ? "small" : "large"),
        fmt::format("give `Resources::buffer_bytes` from {}K to {}M", least / kKiB, memory / kMiB));
  }
  return wanted;
}

bool due(std::optional<Clock::time_point>& moment) {
  if (!moment || Clock::now() < *moment) return false;
  moment.reset();
  return true;
}

std::optional<Clock::time_point> after(std::chrono::milliseconds time) {
  if (time.count() <= 0) return std::nullopt;
  return Clock::now() + time;
}

/// The wait for the first window is an ordinary delay.
Options with_first_window_as_delay(Options options) {
  if (!options.windows.empty()) options.delay = options.windows.front().from;
  return options;
}

}  // namespace

Run::Run(Options options, RunPlan plan, capture::Requests& requests, os::Notes& notes,
         DumpLog& dumps)
    : options_(with_first_window_as_delay(std::move(options))),
      plan_(std::move(plan)),
      requests_(requests),
      notes_(notes),
      dumps_(dumps),
      scheduling_(claim_resources(options_.resources)),
      cpus_(capture::claim_cpus(options_.resources.reader_cpus, notes)),
      pool_bytes_(choose_pool_bytes(options_.resources.buffer_bytes, cpus_.size())),
      events_(options_, plan_.events, plan_.owns_process, plan_.helper_process, notes),
      pipeline_({.events = events_.events(),
                 .ids = events_.ids(),
                 .readers = cpus_.size(),
                 .pool_bytes = pool_bytes_,
                 .ordered = plan_.consumer != nullptr || event::has_toggles(events_.events()),
                 .max_bytes = options_.max_bytes,
                 .unbuffered = options_.output.unbuffered,
                 .notes_sample_times = options_.output.sample_times},
                requests),
      writer_(pipeline_),
      readers_(pipeline_, cpus_, options_.output.compression_level, notes),
      opener_(options_, events_, readers_) {
  options_.sampling.clock = events_.clock();
}

Run::~Run() {
  writer_.call([this] {
    writer_.detach();
    sink_chain_.reset();
  });
}

void Run::open_sinks() {
  format::Metadata metadata = describe_host(options_);
  events_.describe(metadata, options_.target.per_thread);
  sink_chain_ = std::make_unique<SinkChain>(options_, plan_, metadata, pipeline_, notes_);
  files_ = sink_chain_->files();
  if (files_ != nullptr) snapshots_.emplace(readers_, writer_, *files_);
  writer_.attach(sink_chain_->entrance());
}

capture::CollectorThreads Run::find_collector_threads() {
  if (plan_.owns_process) return capture::CollectorThreads(plan_.helper_process);
  Tid writer{};
  writer_.call([&] { writer = Tid{::gettid()}; });
  std::vector<Tid> threads{Tid{::gettid()}, writer};
  for (const Cpu cpu : cpus_) threads.push_back(readers_.reader_for({std::nullopt, cpu}).tid());
  return {std::move(threads), writer};
}

void Run::create_attachments() {
  const capture::CollectorThreads own_threads = find_collector_threads();
  readers_.on_each(
      [&](capture::Reader& reader) { reader.drainer().set_collector_threads(own_threads); });
  if (tasks::names_tasks(options_.target)) {
    attachments_.push_back(std::make_unique<attach::TaskAttachment>(
        options_, events_, opener_, readers_, requests_, scheduling_, notes_));
  } else {
    attachments_.push_back(
        std::make_unique<attach::CpuAttachment>(options_, events_, opener_, scheduling_, notes_));
  }
  if (std::ranges::count(events_.events(), event::Event::Reach::machine, &event::Event::reach) !=
      0) {
    attachments_.push_back(std::make_unique<attach::MachineAttachment>(options_, events_, opener_));
  }
  if (bpf::BatchedCapture* capture = events_.batched_capture()) {
    attachments_.push_back(std::make_unique<attach::BpfAttachment>(
        options_, events_, *capture, opener_, pipeline_, readers_, own_threads, notes_));
  }
}

void Run::arm() {
  // io_uring first: once rings have used up the allowance of locked memory, it cannot be set up.
  writer_.call([this] { open_sinks(); });
  const bool starts_paused = options_.start_paused || options_.delay.count() > 0;
  if (starts_paused) set_sampling(false);
  create_attachments();
  // Before the rings of the samples, which shrink to fit what may be locked.
  if (options_.sampling.thread_counts)
    thread_counts_.emplace(options_, events_, starts_paused, notes_);
  if (options_.off_cpu) own_samples_.emplace(options_, events_, pipeline_, readers_);
  if (options_.output.flight_recorder) {
    flight_recorder_.emplace(
        options_.output, FlightRecorder::Parts{events_, pipeline_, readers_, *snapshots_,
                                               own_samples_ ? &*own_samples_ : nullptr, dumps_});
    flight_recorder_->set_sampling(!starts_paused);
  }
  auto description = std::make_shared<format::SynthesizedRecords>(pipeline_.config.layout);
  describe_kernel(*description);
  if (options_.sampling.all_cgroups && options_.synthesis.cgroups)
    tasks::describe_cgroups(*description);
  for (const auto& attachment : attachments_) attachment->begin(*description);
  if (own_samples_ && !flight_recorder_ && !starts_paused) {
    own_samples_->send(options_.target.launched ? own_samples_->launched_state()
                                                : own_samples_->thread_states());
  }
  // Wait until every reader has registered its events, which also shows that it gets to run.
  readers_.on_each([](capture::Reader& reader) { reader.flush(); });
  pipeline_.size_limit.spend(description->records().size());
  writer_.post([this, description] {
    sink_chain_->entrance().describe(description->records());
    writer_.begin_rounds();
  });
}

void Run::describe_kernel(format::SynthesizedRecords& description) {
  if (!events_.samples_kernel()) return;
  if (!tasks::describe_kernel(description)) {
    notes_.add("the kernel's addresses are hidden, so its functions will have no names; " +
               event::advice::kernel_addresses());
  }
  if (options_.sampling.bpf_symbols) tasks::describe_bpf_programs(description);
}

void Run::begin() {
  began_ = Clock::now();
  for (const auto& attachment : attachments_) attachment->on_launch();
  if (!options_.start_paused) resume_at_ = after(options_.delay);
  if (!options_.windows.empty()) window_ends_at_ = began_ + options_.windows.front().until;
  stop_at_ = after(options_.duration);
  if (options_.output.rotation) snapshot_at_ = after(options_.output.rotation->interval);
  // A stream needs no publishing, and its writer may be blocked already.
  if (files_ != nullptr && !files_->is_stream()) writer_.call([this] { files_->publish(); });
  if (std::ranges::none_of(attachments_, &attach::Attachment::may_return)) {
    pipeline_.live_events.release();
  }
  next_tick_ = Clock::now() + capture::kTick;
}

Clock::duration Run::do_due_work() {
  if (due(stop_at_)) requests_.stop(StopReason::duration);
  if (due(resume_at_)) set_sampling(true);
  if (due(window_ends_at_)) end_window();
  const bool timed = due(snapshot_at_);
  if (timed) snapshot_at_ = after(options_.output.rotation->interval);
  const bool triggered = requests_.take_snapshot();
  if ((triggered || timed) && !requests_.stopping()) {
    snapshot(timed ? Trigger::Cause::interval : Trigger::Cause::event);
  }
  const auto dump_at =
      flight_recorder_ && !requests_.stopping() ? flight_recorder_->attend() : std::nullopt;
  if (Clock::now() >= next_tick_) {
    readers_.watch();
    for (const auto& attachment : attachments_) attachment->follow();
    send_thread_counts();
    if (options_.output.flight_recorder) snapshots_->trim_history();
    next_tick_ = Clock::now() + capture::kTick;
  }
  Clock::time_point next = next_tick_;
  for (const auto& moment : {resume_at_, window_ends_at_, snapshot_at_, stop_at_, dump_at}) {
    next = std::min(next, moment.value_or(next));
  }
  return next - Clock::now();
}

void Run::set_sampling(bool on) {
  resume_at_.reset();
  if (!on) send_thread_states(format::ThreadState::kBeforePause);
  if (flight_recorder_) flight_recorder_->set_sampling(on);
  if (thread_counts_) thread_counts_->set_counting(on);
  opener_.set_sampling(on);
  for (const auto& attachment : attachments_) attachment->set_sampling(on);
  readers_.on_each([on](capture::Reader& reader) { reader.set_sampling(on); });
  if (!std::exchange(sampling_, on)) send_thread_states();
}

void Run::end_window() {
  set_sampling(false);
  if (++window_ == options_.windows.size()) return;
  resume_at_ = began_ + options_.windows[window_].from;
  window_ends_at_ = began_ + options_.windows[window_].until;
}

void Run::send_thread_states(std::uint16_t flags) {
  // A flight recorder adds them to each dump.
  if (!own_samples_ || flight_recorder_ || !sampling_) return;
  const format::Buffer states = own_samples_->thread_states(flags);
  const std::uint64_t file_bytes = options_.output.rotation ? options_.output.rotation->bytes : 0;
  if (file_bytes != 0 && states.size() > file_bytes / 4) {
    // They would fill each file, and so start the next, without end.
    return notes_.add(
        "the files are too small to repeat the state of every thread, so they miss "
        "threads that sleep throughout; raise `Rotation::bytes`");
  }
  own_samples_->send(states);
}

void Run::send_thread_counts() {
  if (!thread_counts_) return;
  auto records = std::make_shared<const format::Buffer>(thread_counts_->take_records());
  if (records->empty()) return;
  if (!pipeline_.config.ordered) pipeline_.size_limit.spend(records->size());
  writer_.post([this, records] { sink_chain_->entrance().describe(*records); });
}

void Run::rotate(sinks::Rotator& rotator) {
  send_thread_states();
  if (pipeline_.config.ordered) catch_up();
  snapshots_->rotate(rotator);
  if (bpf::WaitPrograms* programs = events_.wait_programs()) programs->forget_sites();
  send_thread_states();
}

void Run::catch_up() {
  const auto flush = [](capture::Reader& reader) { reader.flush(); };
  sinks::LiveSink& ordered = *sink_chain_->ordered();
  std::uint64_t time = 0;
  readers_.on_each(flush);
  writer_.post([&] { time = ordered.newest_time(); }).get();
  // A ring that was drained early may since have got a record older than `time`.
  readers_.on_each(flush);
  writer_.post([&] { ordered.deliver_until(time); }).get();
}

void Run::snapshot(Trigger::Cause cause) {
  if (sinks::Rotator* rotator = sink_chain_->rotator()) return rotate(*rotator);
  if (pipeline_.config.ordered) catch_up();
  if (!flight_recorder_) return;
  if (files_->is_stream()) {
    notes_.add(
        "a stream takes only one dump, at the end; for more, give `Output::path` a file's name");
  } else if (cause == Trigger::Cause::event) {
    flight_recorder_->trigger({{cause}});
  } else {
    flight_recorder_->dump(cause);
  }
}

Summary Run::finish() {
  // Each step is worth taking even if the one before has failed.
  const auto attempt = [&](const std::function<void()>& step) {
    try {
      step();
    } catch (const std::exception& error) {
      requests_.fail(error);
    }
  };
  attempt([&] { flight_recorder_ ? flight_recorder_->prepare_last_dump() : send_thread_states(); });
  for (const auto& attachment : attachments_) attempt([&] { attachment->set_sampling(false); });
  using capture::StopPhase;
  for (const StopPhase phase : {StopPhase::pausing, StopPhase::triggers, StopPhase::housekeeping}) {
    if (phase == StopPhase::triggers && !event::has_toggles(events_.events())) continue;
    attempt([&] { readers_.on_each([phase](capture::Reader& reader) { reader.disable(phase); }); });
  }
  const auto elapsed = Clock::now() - began_;
  attempt([&] { drain_and_close(); });
  attempt([&] { send_thread_counts(); });
  writer_.post([this] { sink_chain_->entrance().finish(); }).get();
  Summary summary = summarize();
  summary.total.elapsed = elapsed;
  return summary;
}

void Run::drain_and_close() {
  if (flight_recorder_) flight_recorder_->write_last_dump();
  if (sinks::Rotator* rotator = sink_chain_->rotator()) {
    writer_.post([rotator] { rotator->stop_holding(); });
  }
  readers_.on_each([](capture::Reader& reader) { reader.finish(); });
}

Progress Run::progress() const {
  Progress progress{Clock::now() - began_, {}, pipeline_.ledger.output_bytes()};
  const format::StableIds ids = events_.ids();
  for (std::uint64_t id = 1; ids.event_of(id) < events_.process_event(); ++id) {
    progress.samples += pipeline_.ledger.counts(id);
  }
  progress.toggles_uncertain = toggles_uncertain();
  progress.activity = pipeline_.ledger.activity() + writer_.activity_within_calls();
  return progress;
}

bool Run::toggles_uncertain() const {
  if (!event::has_toggles(events_.events())) return false;
  const format::StableIds ids = events_.ids();
  for (std::uint64_t id = 1; ids.event_of(id) < events_.process_event(); ++id) {
    const event::Event& event = events_.events()[ids.event_of(id)];
    // Without PERF_FORMAT_LOST, any lost record may have been a trigger's.
    const bool matters = event.toggling.is_trigger() || event.use != event::Event::Use::recording ||
                         !(event.attr.read_format & format::kReadFormatLost);
    const Counts counts = pipeline_.ledger.counts(id);
    if (matters && counts.lost_in_ring + counts.lost_in_buffer + counts.throttles != 0) return true;
  }
  return pipeline_.ledger.disordered();
}

Summary Run::summarize() {
  Summary summary;
  requests_.report(summary);
  if (summary.stop_reason == StopReason::targets_exited) {
    for (const auto& attachment : attachments_) attachment->on_all_hung_up();
  }
  summary.total = progress();
  summary.rings_were_full = pipeline_.ledger.rings_were_full();
  summary.malformed_records = pipeline_.ledger.malformed_records();
  std::uint64_t ring_bytes = 0;
  for (const auto& attachment : attachments_) {
    ring_bytes = std::max(ring_bytes, attachment->ring_bytes());
  }
  summary.setup = {scheduling_, static_cast<unsigned>(cpus_.size()), ring_bytes, pool_bytes_};
  if (files_ != nullptr) writer_.call([&] { files_->report(summary); });

  const Target& target = options_.target;
  const os::CpuSet expected = target.per_thread     ? os::CpuSet{}
                              : target.cpus.empty() ? os::online_cpus()
                                                    : target.cpus;
  const format::StableIds ids = events_.ids();
  for (std::uint64_t id = 1; id <= ids.last() && ids.event_of(id) < events_.events_in_file();
       ++id) {
    const Counts counts = pipeline_.ledger.counts(id);
    const event::Event& event = events_.events()[ids.event_of(id)];
    if (event.role == event::Event::Role::process_records) {
      summary.process_records += counts;
      continue;
    }
    if (summary.events.size() == ids.event_of(id)) {
      summary.events.push_back({.name = event.name,
                                .excludes_collector = event.exclude_collector,
                                .capture = event.capture,
                                .capture_reason = event.capture_reason});
    }
    summary.events.back().samples += counts;
    if (auto& windows = summary.events.back().windows; event.toggling.controlled_by != 0) {
      windows = windows.value_or(0) + pipeline_.ledger[id].windows;
    }
    const Cpu cpu = ids.cpu_of(id);
    if (counts.recorded + counts.lost() != 0 || (expected.contains(cpu) && event.runs_on(cpu))) {
      summary.events.back().by_cpu[cpu] = counts;
    }
  }

  std::atomic<bool> copies = false;
  readers_.on_each([&](capture::Reader& reader) {
    if (reader.drainer().has_dropped_duplicates()) copies = true;
  });
  if (copies && summary.total.samples.lost_in_ring != 0) {
    notes_.add("threads born during the attach count their loss twice, so it is an upper bound");
  }
  summary.notes = notes_.all();
  summary.dumps = dumps_.all();
  return summary;
}

}  // namespace collect::record
