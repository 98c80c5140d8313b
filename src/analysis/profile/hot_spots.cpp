#include "analysis/profile/hot_spots.h"

#include <cmath>

namespace collect::analysis {
namespace {

using Seconds = std::chrono::duration<double>;

}  // namespace

void HotSpots::begin(const format::Metadata& metadata) {
  metadata_ = &metadata;
  symbolizer_.begin(metadata);
  events_.resize(metadata.events.size());
  began_ = published_ = Clock::now();
  publish(false);
}

void HotSpots::on_sample(const decode::SampleView& view) {
  EventCounts& counts = events_[view.event];
  const symbols::FunctionId leaf = symbolizer_.leaf(view).function;
  const std::span<const symbols::Frame> stack = symbolizer_.stack(view);
  counts.weights.resize(symbolizer_.function_count());
  const auto weight = static_cast<double>(std::max<std::uint64_t>(view.sample.period, 1));
  ++samples_;
  const auto add_total = [&](symbols::FunctionId function) -> Weights& {
    Weights& weights = counts.weights[static_cast<std::size_t>(function)];
    if (std::exchange(weights.last_sample, samples_) != samples_) weights.total += weight;
    return weights;
  };
  for (const symbols::Frame& frame : stack) add_total(frame.function);
  Weights& own = add_total(leaf);
  own.self += weight;
  ++own.samples;
  counts.weight += weight;
  ++counts.cpus[decode::cpu_by_id(metadata_->events[view.event], view.sample.stamp)].samples;
  // The stream calls `pause` only when it has caught up, which under load may be never.
  pause();
}

void HotSpots::on_loss(const decode::Loss& loss) {
  events_[loss.event].cpus[loss.cpu].lost += loss.count;
}

void HotSpots::on_missed_periods(const decode::Loss& missed) {
  events_[missed.event].cpus[missed.cpu].missed_periods += missed.count;
}

void HotSpots::pause() {
  if (snapshot_requested_.load(std::memory_order_relaxed) && snapshot_requested_.exchange(false))
    publish(false);
}

HotSpots::Event HotSpots::snapshot_and_fade(std::size_t event, double seconds, bool last) {
  const format::EventDescription& description = metadata_->events[event];
  EventCounts& counts = events_[event];
  Event result{description.name, (description.attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0};
  std::uint64_t new_samples = 0;
  for (auto& [cpu, own] : counts.cpus) {
    const std::uint64_t added =
        own.samples - std::exchange(own.samples_at_last_snapshot, own.samples);
    const double rate = static_cast<double>(last ? own.samples : added) / std::max(seconds, 1e-3);
    result.by_cpu[cpu] = {own.samples, own.lost, own.missed_periods, rate};
    result.all.samples += own.samples;
    result.all.lost += own.lost;
    result.all.missed_periods += own.missed_periods;
    result.all.rate += rate;
    new_samples += added;
  }
  // Weights fade only while samples arrive. Otherwise a long idle time would take them all to 0,
  // and the shares to 0/0.
  const double fade =
      new_samples == 0 ? 1 : std::exp2(-std::min(Seconds(seconds) / kHalfLife, 32.0));
  for (std::size_t id = 0; id < counts.weights.size(); ++id) {
    Weights& weights = counts.weights[id];
    if (weights.last_sample == 0) continue;
    result.rows.push_back({&symbolizer_.function(static_cast<symbols::FunctionId>(id)),
                           weights.self / counts.weight, weights.total / counts.weight,
                           weights.samples});
    weights.self *= fade;
    weights.total *= fade;
  }
  counts.weight *= fade;
  return result;
}

void HotSpots::publish(bool last) {
  const Clock::time_point now = Clock::now();
  const Seconds span = now - (last ? began_ : published_);
  published_ = now;
  Snapshot snapshot{{}, symbolizer_.warnings(), now - began_, last};
  for (std::size_t event = 0; event < events_.size(); ++event) {
    const perf_event_attr& attr = metadata_->events[event].attr;
    if (attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_DUMMY) continue;
    snapshot.events.push_back(snapshot_and_fade(event, span.count(), last));
  }
  const std::scoped_lock lock(mutex_);
  snapshot_ = std::move(snapshot);
  wakeup_.signal();
}

std::optional<HotSpots::Snapshot> HotSpots::take_snapshot() {
  const std::scoped_lock lock(mutex_);
  wakeup_.clear();
  return std::exchange(snapshot_, std::nullopt);
}

}  // namespace collect::analysis
