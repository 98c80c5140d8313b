#include "analysis/profile/profiler.h"

#include <collect/error.h>

#include <algorithm>
#include <array>

#include "decode/event_choice.h"

namespace collect::analysis {

Profiler::Profiler(Options options)
    : options_(std::move(options)),
      symbolizer_(options_.symbols),
      profile_(symbolizer_, options_.keys, options_.stacks, options_.full_paths),
      needs_cpu_(std::ranges::count(options_.keys, SortKey::cpu) != 0) {
  if (SampleRefiner::is_needed(options_.refinements, options_.keys))
    refiner_.emplace(options_.refinements, options_.keys, options_.stacks, symbolizer_);
}

void Profiler::begin(const format::Metadata& metadata) {
  metadata_ = &metadata;
  symbolizer_.begin(metadata);
  wanted_ = decode::profiled_events(metadata, options_.events);
}

void Profiler::on_sample(const decode::SampleView& view) {
  if (!wanted_[view.event]) return;
  const format::Stamp& stamp = view.sample.stamp;
  const Cpu cpu = decode::cpu_of(metadata_->events[view.event], stamp);
  if (needs_cpu_ && cpu == Cpu::any) {
    throw UsageError("these samples do not say which CPU they are from",
                     "record with `Sampling::with_cpu`");
  }
  const std::optional<std::uint32_t> added =
      refiner_ ? refiner_->add(profile_, *metadata_, view, cpu) : profile_.add(view, cpu);
  if (!added) return;
  const std::uint32_t entry = *added;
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
