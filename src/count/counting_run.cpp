#include "count/counting_run.h"

#include <algorithm>

#include "event/groups.h"
#include "event/negotiate.h"
#include "event/toggles.h"
#include "event/window_events.h"
#include "os/limits.h"
#include "record/validate.h"

namespace collect::count {
namespace {

using Breakdown = CountOptions::Breakdown;

}  // namespace

CountingRun::CountingRun(CountOptions wanted) : options_(std::move(wanted)) {
  Target& target = options_.target;
  target.per_thread = false;
  if (!options_.each_cgroup.empty() && tasks::names_tasks(target)) {
    throw UsageError("cgroups are counted by CPU", "use `Target::cpus`");
  }
  const Options as_run{.events = options_.events,
                       .sampling = {},
                       .target = target,
                       .output = {},
                       .resources = options_.resources,
                       .start_paused = options_.start_paused};
  record::validate(as_run);
  record::validate(options_);
  if (options_.resources.raise_limits) os::raise_file_limit();

  resolve_events();
  const event::KernelSupport support = event::detect_kernel_support();
  const event::AttachMode attachment{
      .cpu_wide = !tasks::names_tasks(target),
      .inherit = target.inherit && (!target.processes.empty() || target.user || target.launched),
      .awaits_exec = target.launched.has_value(),
      .paused = options_.start_paused};
  event::configure_counting(events_, options_.user_only, options_.kernel_only, attachment);
  held_tracepoints_ = event::negotiate_counting(events_, tasks::cpus_of(target), support, notes_);

  readiness_.add(notes_.wakeup().fd(), os::PollSet::Role::foreign);
  readiness_.add(exits_.fd(), os::PollSet::Role::foreign);
  readiness_.add(repeat_timer_.fd(), os::PollSet::Role::foreign);
  const event::Events sampled = event::window_events(events_, attachment, support, lookup_);
  if (sampled.empty()) return;
  Options run = as_run;
  run.target.inherit = attachment.inherit;
  run.output.enabled = false;
  windows_.emplace(run, sampled, options_.breakdown == Breakdown::by_thread);
  readiness_.add(windows_->collector.fd(), os::PollSet::Role::foreign);
}

void CountingRun::resolve_events() {
  if (options_.events.empty()) options_.events = {{kDefaultEvents}};
  events_ = lookup_.resolve(options_.events, event::Lookup::Purpose::counting);
  if (options_.one_group) events_ = event::as_one_group(std::move(events_));
  event::wire_toggles(events_);
  for (const event::Event& event : events_) {
    if (event.toggling == event::Toggling{}) continue;
    if (event::tool_event_of(event)) throw UsageError(event.name + " cannot be toggled");
    if (!options_.each_cgroup.empty())
      throw UsageError("toggled events cannot be counted for each cgroup", "use `Target::cgroups`");
  }
  std::vector<std::string> cgroups = options_.target.cgroups;
  if (!options_.each_cgroup.empty()) {
    if (!cgroups.empty())
      throw UsageError("give either `Target::cgroups` or a list for all events");
    const event::Events each = std::exchange(events_, {});
    for (const std::string& name : options_.each_cgroup) {
      events_.insert(events_.end(), each.begin(), each.end());
      cgroups.insert(cgroups.end(), each.size(), name);
    }
  }
  event::assign_cgroups(events_, cgroups);
  for (std::size_t i = 0; i < std::min(cgroups.size(), events_.size()); ++i) {
    cgroup_names_.emplace(events_[i].cgroup.get(), cgroups[i]);
  }
}

void CountingRun::start(const std::function<void()>& launch) {
  if (counters_) throw UsageError("a counter can be started only once");
  const Target& target = options_.target;
  const tasks::Tasks tasks = tasks::find_tasks(target);
  counters_.emplace(events_, options_, tasks, notes_);
  if (target.launched) exits_.add(*target.launched);
  for (const Pid pid : tasks.processes) exits_.add(pid);
  for (const auto& [tid, pid] : tasks.threads) exits_.add(tid);
  // If every target has exited already, nothing else would make `fd()` readable.
  notes_.wakeup().signal();
  const auto go = [&] {
    if (target.launched) exec_watch_.emplace(*target.launched);
    if (!target.launched && !options_.start_paused) switch_counters(true);
    began_ = Clock::now();
    if (launch) launch();
    if (exec_watch_) exec_watch_->check(notes_);
  };
  windows_ ? windows_->collector.start(go) : go();
}

CounterSet& CountingRun::counters() {
  if (!counters_) throw UsageError("the counter has not been started");
  return *counters_;
}

void CountingRun::switch_counters(bool on) {
  counters().set_counting(on);
  if (!counters().needs_repeats()) return;
  repeats_.restart();
  repeat_switch();
}

/// On the caller's thread, since one of our own would be counted by a program that counts itself.
void CountingRun::repeat_switch() {
  const auto wait = repeats_.repeat_if_due([this] { counters().repeat_switch(); });
  repeat_timer_.set(wait.value_or(Clock::duration{}));
}

void CountingRun::set_counting(bool on) {
  if (stopped_) return;
  switch_counters(on);
  if (windows_) on ? windows_->collector.resume() : windows_->collector.pause();
}

void CountingRun::stop() {
  if (!stopped_) stopped_ = Clock::now();
  counters().stop();
  repeats_ = {};
  if (!windows_) return;
  windows_->collector.stop();
  if (const auto error = windows_->collector.wait().error) throw Error(*error);
}

int CountingRun::key_of(const event::Place& place) const {
  if (options_.breakdown == Breakdown::total) return 0;
  return place.thread ? number(*place.thread) : number(place.cpu);
}

Count& CountingRun::row(Rows& rows, std::size_t event, int key) const {
  const auto [entry, fresh] = rows.try_emplace(key);
  Count& count = entry->second;
  if (!fresh) return count;
  const event::Event& known = events_[event];
  count = {.event = known.name,
           .supported = known.supported,
           .unit = known.unit,
           .unit_size = known.unit_size};
  if (options_.breakdown == Breakdown::by_cpu) count.cpu = Cpu{key};
  if (options_.breakdown == Breakdown::by_thread) count.thread = Tid{key};
  if (known.cgroup) count.cgroup = cgroup_names_.at(known.cgroup.get());
  if (known.toggling.controlled_by != 0 && known.supported) count.windows = 0;
  return count;
}

CountingRun::Rows CountingRun::read_counters(std::size_t event) {
  Rows rows;
  if (options_.breakdown == Breakdown::total) row(rows, event, 0);
  for (const auto& [key, site] : counters().sites()) {
    if (!events_[event].runs_on(site.place.cpu)) continue;
    Count& count = row(rows, event, key_of(site.place));
    if (count.thread) count.thread_name = site.thread_name;
    counters().add_count(site, event, count);
  }
  return rows;
}

CountingRun::Rows CountingRun::read_tool_event(std::size_t event, event::ToolEvent which,
                                               const Totals& totals) {
  // As in perf, the first CPU or thread stands for all.
  Rows rows = read_counters(event);
  if (rows.empty()) return rows;
  rows.erase(std::next(rows.begin()), rows.end());
  std::chrono::nanoseconds time = totals.elapsed;
  if (which != event::ToolEvent::duration_time) {
    if (!totals.cpu_times) return rows;
    time = which == event::ToolEvent::user_time ? totals.cpu_times->user : totals.cpu_times->system;
  }
  Count& count = rows.begin()->second;
  count.raw = count.scaled = static_cast<std::uint64_t>(time.count());
  count.enabled = count.running = totals.elapsed;
  return rows;
}

void CountingRun::add_windows(std::vector<Rows>& all) {
  if (!windows_) return;
  windows_->collector.snapshot();
  const auto counted = windows_->counts.rows();
  const Progress progress = windows_->collector.progress();
  for (std::size_t i = 0; i < events_.size(); ++i) {
    if (!event::is_counted_by_samples(events_[i]) || !events_[i].supported) continue;
    for (const auto& [key, totals] : counted) {
      Count& count = row(all[i], i, options_.breakdown == Breakdown::total ? 0 : key);
      count.scaled = count.raw += totals.totals[i].count;
      if (count.windows) *count.windows += totals.totals[i].windows;
      if (!totals.thread_name.empty()) count.thread_name = totals.thread_name;
    }
    for (auto& [key, count] : all[i]) {
      count.uncertain = progress.toggles_uncertain;
      count.enabled = count.running = progress.elapsed;
    }
  }
}

Totals CountingRun::read() {
  repeat_switch();
  Totals totals{{}, elapsed()};
  if (options_.target.launched) totals.cpu_times = cpu_times_of(*options_.target.launched);
  std::vector<Rows> all;
  all.reserve(events_.size());
  for (std::size_t i = 0; i < events_.size(); ++i) {
    const auto tool = event::tool_event_of(events_[i]);
    all.push_back(tool ? read_tool_event(i, *tool, totals) : read_counters(i));
  }
  add_windows(all);
  for (Rows& rows : all) {
    for (auto& [key, count] : rows) totals.counts.push_back(std::move(count));
  }
  return totals;
}

std::vector<std::string> CountingRun::take_notes() {
  repeat_switch();
  if (exec_watch_) exec_watch_->check(notes_);
  if (windows_) {
    for (std::string& note : windows_->collector.take_notes()) notes_.add(std::move(note));
  }
  return notes_.take_new();
}

bool CountingRun::finished() {
  if (!counters_) return false;
  return (exits_.all_gone() && tasks::names_tasks(options_.target)) || stopped_.has_value() ||
         (windows_ && windows_->collector.finished());
}

}  // namespace collect::count
