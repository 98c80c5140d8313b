#include "analysis/profile/profiler.h"

#include <collect/error.h>

#include <algorithm>
#include <array>

#include "os/text.h"

namespace collect::analysis {

Profiler::Profiler(Options options)
    : options_(std::move(options)),
      symbolizer_(options_.symbols),
      profile_(symbolizer_, options_.keys, options_.stacks),
      needs_cpu_(std::ranges::count(options_.keys, SortKey::cpu) != 0) {}

void Profiler::begin(const format::Metadata& metadata) {
  metadata_ = &metadata;
  symbolizer_.begin(metadata);
  choose_events();
}

void Profiler::choose_events() {
  std::vector<std::string> known;
  for (const format::EventDescription& event : metadata_->events) known.push_back(event.name);
  wanted_.assign(known.size(), options_.events.empty());
  for (const std::string& name : options_.events) {
    // Modifiers and terms may be left out, unless another event has just that name.
    const bool exact = std::ranges::count(known, name) != 0;
    bool found = false;
    for (std::size_t i = 0; i < known.size(); ++i) {
      const bool longer = known[i].starts_with(name + ":") || known[i].starts_with(name + "/");
      if (exact ? known[i] == name : longer) wanted_[i] = found = true;
    }
    if (!found) {
      throw UsageError("the recording has no event " + os::quote(name),
                       "its events are " + os::printable(os::join(known, ", ")));
    }
  }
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
  if (!options_.history) return;

  if (history_.start == 0) history_.start = stamp.time;
  const std::uint64_t time = std::max(stamp.time, history_.start) - history_.start;
  if (stamp.time != 0) history_.span = std::max(history_.span, time + 1);
  const std::uint32_t lane = history_.lanes.intern(
      std::array{profile_.entries()[entry].origin, static_cast<std::uint32_t>(number(cpu))});
  history_.by_entry.add(entry, time, {1, view.sample.period});
  history_.by_lane.add(lane, time, {1, view.sample.period});
}

}  // namespace collect::analysis
