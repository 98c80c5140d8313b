#include "analysis/profile/profiler.h"

#include <collect/error.h>

#include <algorithm>
#include <array>

#include "format/wait_events.h"
#include "os/text.h"

namespace collect::analysis {
namespace {

/// Whether `record --off-cpu` added this event. Counting its samples would say nothing.
bool tells_of_waits(const format::EventDescription& event) {
  constexpr std::array kNames = {format::kThreadStateEvent, format::kWaitEndStackEvent,
                                 format::kWaitStartStackEvent, format::kWaitSiteEvent,
                                 format::kDumpTriggerEvent};
  const std::string& name = event.name;
  const bool has_stacks = (event.attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
  return std::ranges::count(kNames, name) != 0 || name.starts_with(format::kSpanStartPrefix) ||
         name.starts_with(format::kSpanEndPrefix) ||
         (!has_stacks && (name == "sched:sched_switch" || name.starts_with("sched:sched_wak")));
}

}  // namespace

bool is_recording_of_waits(const format::Metadata& metadata) {
  return std::ranges::count(metadata.events, format::kThreadStateEvent,
                            &format::EventDescription::name) != 0;
}

Profiler::Profiler(Options options)
    : options_(std::move(options)),
      symbolizer_(options_.symbols),
      profile_(symbolizer_, options_.keys, options_.stacks, options_.full_paths),
      needs_cpu_(std::ranges::count(options_.keys, SortKey::cpu) != 0) {}

void Profiler::begin(const format::Metadata& metadata) {
  metadata_ = &metadata;
  symbolizer_.begin(metadata);
  choose_events();
}

void Profiler::choose_events() {
  wanted_.assign(metadata_->events.size(), options_.events.empty());
  if (options_.events.empty() && is_recording_of_waits(*metadata_)) {
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      wanted_[i] = !tells_of_waits(metadata_->events[i]);
    }
    // A report needs an event to show.
    if (std::ranges::count(wanted_, true) == 0) wanted_.flip();
  }
  for (const std::string& list : options_.events) {
    // One name can have commas too, between its terms.
    if (choose_event(os::trim(list))) continue;
    std::vector<std::string_view> names = os::split_list(list);
    if (names.empty()) names.emplace_back(list);
    for (const std::string_view name : names) {
      if (choose_event(name)) continue;
      std::vector<std::string> known;
      for (const format::EventDescription& event : metadata_->events) known.push_back(event.name);
      throw UsageError("the recording has no event " + os::quote(name),
                       "its events are " + os::printable(os::join(known, ", ")));
    }
  }
}

bool Profiler::choose_event(std::string_view name) {
  const auto choose_if = [this](const auto& matches) {
    bool found = false;
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      if (matches(metadata_->events[i].name)) wanted_[i] = found = true;
    }
    return found;
  };
  const std::string lower = os::lower_case(name);
  // Case, modifiers and terms do not count, unless an event has exactly this name.
  return choose_if([&](const std::string& known) { return known == name; }) ||
         choose_if([&](const std::string& known) { return os::lower_case(known) == lower; }) ||
         choose_if([&](const std::string& known) {
           const std::string text = os::lower_case(known);
           return text.starts_with(lower + ":") || text.starts_with(lower + "/");
         });
}

void Profiler::on_sample(const decode::SampleView& view) {
  if (!wanted_[view.event]) return;
  const format::Stamp& stamp = view.sample.stamp;
  const Cpu cpu = decode::cpu_of(metadata_->events[view.event], stamp);
  if (needs_cpu_ && cpu == Cpu::any) {
    throw UsageError("these samples do not say which CPU they are from",
                     "record with `Sampling::with_cpu`");
  }
  const std::uint32_t entry = profile_.add(view, cpu);
  if (entry == squares_.size()) squares_.push_back(0);
  const auto period = static_cast<double>(view.sample.period);
  squares_[entry] += period * period;
  if (!options_.history) return;

  if (history_.start == 0) history_.start = stamp.time;
  const std::uint64_t time = std::max(stamp.time, history_.start) - history_.start;
  if (time != 0) history_.span = std::max(history_.span, time + 1);
  const std::uint32_t lane = history_.lanes.intern(
      std::array{profile_.entries()[entry].origin, static_cast<std::uint32_t>(number(cpu))});
  history_.by_entry.add(entry, time, {1, view.sample.period});
  history_.by_lane.add(lane, time, {1, view.sample.period});
}

}  // namespace collect::analysis
