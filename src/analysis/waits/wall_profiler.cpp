#include "analysis/waits/wall_profiler.h"

#include <algorithm>
#include <array>
#include <string>

#include "decode/off_cpu_time.h"

namespace collect::analysis {
namespace {

/// Such as "running" or "blocked: lock".
std::string state_label_of(const Activity& activity) {
  std::string label(name_of(activity.state));
  if (activity.kind != WaitKind::other) (label += ": ") += name_of(activity.kind);
  return label;
}

/// How much CPU time a sample stands for; 0 if the recording does not tell.
std::uint64_t cpu_time_of(const format::EventDescription& event, const format::Sample& sample) {
  if (!samples_cpu_time(event)) return 0;
  if (event.attr.type == PERF_TYPE_SOFTWARE) return sample.period;
  return event.attr.freq != 0 && event.attr.sample_freq != 0
             ? 1'000'000'000 / event.attr.sample_freq
             : 0;
}

}  // namespace

WallProfiler::WallProfiler(Options options)
    : options_(std::move(options)),
      symbolizer_(options_.profile.symbols),
      reader_(symbolizer_,
              {{options_.filter.processes, options_.filter.threads}, options_.filter.times}, this),
      profile_(symbolizer_, options_.profile.keys, options_.profile.stacks) {}

void WallProfiler::begin(const format::Metadata& metadata) {
  metadata_ = &metadata;
  has_off_cpu_time_ = std::ranges::any_of(metadata.events, decode::is_off_cpu_time);
  reader_.begin(metadata);
}

void WallProfiler::on_sample(const decode::SampleView& view) {
  has_off_cpu_time_ ? take_sample_as_time(view) : reader_.on_sample(view);
}

void WallProfiler::on_switch(const decode::Switch& change) {
  if (!has_off_cpu_time_) reader_.on_switch(change);
}

void WallProfiler::take_sample_as_time(const decode::SampleView& view) {
  const format::EventDescription& event = metadata_->events[view.event];
  const format::Stamp& stamp = view.sample.stamp;
  const bool is_off_cpu = decode::is_off_cpu_time(event);
  const std::uint64_t ns = is_off_cpu ? view.sample.period : cpu_time_of(event, view.sample);
  if (ns == 0 || stamp.tid == Tid{0} || !options_.filter.allows(stamp)) return;
  StackTable& stacks = reader_.stacks();
  const std::span<const symbols::Frame> frames = symbolizer_.stack(view);
  const StackId stack = is_off_cpu ? stacks.add_wait(frames) : stacks.add_sample(frames);
  const Activity activity{is_off_cpu ? ThreadState::blocked : ThreadState::running,
                          is_off_cpu ? stacks.wait_kind(stack) : WaitKind::other, WaitEnd::none,
                          stack};
  const std::uint32_t entry =
      add_to_profile({0, view.thread_name(), stamp.pid, stamp.tid, Cpu::any}, activity, ns);
  if (!options_.profile.history) return;
  // perf adds waits up without their times, so the history is a single moment.
  history_.by_entry.add(entry, 0, {ns, ns});
  const std::uint32_t lane = history_.lanes.intern(
      std::array{profile_.entries()[entry].origin, static_cast<std::uint32_t>(activity.state)});
  history_.by_lane.add(lane, 0, {ns, ns});
}

void WallProfiler::on_time(const Thread& thread, const Activity& activity, std::uint64_t begin,
                           std::uint64_t end) {
  if (history_.start == 0) {
    const auto& times = options_.filter.times;
    history_.start =
        std::max(reader_.model().start(), times.empty() ? 0 : std::ranges::min(times).first);
  }
  if (options_.profile.history) {
    const auto lane = static_cast<std::uint32_t>(thread.index * kThreadStates.size() +
                                                 static_cast<std::size_t>(activity.state));
    history_.by_lane.add_duration(lane, begin - history_.start, end - history_.start);
    history_.span = std::max(history_.span, end - history_.start);
  }
  if (activity.state != ThreadState::running) {
    return add_to_series(thread, {activity.state, activity.kind, WaitEnd::none, activity.stack},
                         end - begin, end);
  }
  if (thread.index >= unsampled_.size()) unsampled_.resize(thread.index + 1);
  Unsampled& unsampled = unsampled_[thread.index];
  unsampled = {unsampled.ns + (end - begin), end};
  if (activity.stack != kNoStack)
    add_to_series(thread, activity, std::exchange(unsampled.ns, 0), end);
}

void WallProfiler::add_to_series(const Thread& thread, const Activity& activity, std::uint64_t ns,
                                 std::uint64_t end) {
  // Its numbers count from 1.
  std::uint32_t& id =
      series_ids_[std::uint64_t{thread.index} << Activity::kKeyBits | activity.key()];
  if (id == 0) {
    series_.push_back({&thread, activity});
    id = static_cast<std::uint32_t>(series_.size());
  }
  series_[id - 1].ns += ns;
  if (options_.profile.history) {
    history_.by_entry.add_duration(id - 1, end - ns - history_.start, end - history_.start);
  }
}

std::uint32_t WallProfiler::add_to_profile(Profile::Origin origin, const Activity& activity,
                                           std::uint64_t ns) {
  const StackTable& stacks = reader_.stacks();
  const SequenceTable::Sequence stack = stacks.calls(activity.stack);
  std::vector<std::uint32_t> calls(stack.rbegin(), stack.rend());
  const std::string state = state_label_of(activity);
  const auto add_label = [&](const std::string& text) {
    calls.push_back(Call::of({.function = symbolizer_.label(text)}).word);
  };
  if (options_.state_frames) {
    add_label("[" + state + "]");
  } else if (calls.empty()) {
    add_label("[no stack]");
  } else if (activity.state != ThreadState::running) {
    // A table counts the time as the innermost function's own. The kernel's would only repeat
    // what the state says.
    while (calls.size() > 1 && stacks.function({calls.back()}).in_kernel &&
           !stacks.function({calls.front()}).in_kernel) {
      calls.pop_back();
    }
  }
  if (!options_.profile.stacks) {
    while (calls.size() > 1 && Call{calls.back()}.inlined()) calls.pop_back();
    calls.erase(calls.begin(), calls.end() - 1);
  }
  origin.state = state;
  if (options_.take_sum) options_.take_sum(origin, activity.stack, ns);
  return profile_.add(origin, calls, {ns, ns});
}

void WallProfiler::end() {
  wall_metadata_ = *metadata_;
  format::EventDescription wall{"wall time"};
  wall.attr.sample_type = PERF_SAMPLE_CALLCHAIN;
  wall_metadata_.events = {wall};
  if (has_off_cpu_time_) return;

  reader_.end();
  const std::deque<Thread>& threads = reader_.model().threads().all();
  for (std::size_t index = 0; index < unsampled_.size(); ++index) {
    const auto [ns, until] = unsampled_[index];
    if (ns != 0) add_to_series(threads[index], {ThreadState::running}, ns, until);
  }
  std::vector<std::uint32_t> entries(series_.size(), TimeCells::kLeftOut);
  std::vector<std::uint32_t> lanes(threads.size() * kThreadStates.size(), TimeCells::kLeftOut);
  for (std::size_t id = 0; id < series_.size(); ++id) {
    const auto& [thread, activity, ns] = series_[id];
    if (!reader_.is_chosen(*thread)) continue;
    entries[id] =
        add_to_profile({0, thread->name(), thread->pid, thread->tid, Cpu::any}, activity, ns);
    const auto state = static_cast<std::uint32_t>(activity.state);
    lanes[thread->index * kThreadStates.size() + state] =
        history_.lanes.intern(std::array{profile_.entries()[entries[id]].origin, state});
  }
  history_.by_entry = history_.by_entry.regrouped(entries, SIZE_MAX);
  history_.by_lane = history_.by_lane.regrouped(lanes, SIZE_MAX);
}

Findings WallProfiler::findings(bool finished) const {
  return {wall_metadata_, profile_, history_, {true}, no_totals_, finished, true};
}

}  // namespace collect::analysis
