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
    if (std::exchange(weights.counted_in, samples_) != samples_) weights.total += weight;
    return weights;
  };
  for (const symbols::Frame& frame : stack) add_total(frame.function);
  Weights& own = add_total(leaf);
  own.self += weight;
  ++own.samples;
  counts.weight += weight;
  ++counts.cpus[decode::cpu_by_id(metadata_->events[view.event], view.sample.stamp)].samples;
  // A stream that is behind never pauses.
  pause();
}

void HotSpots::on_loss(const decode::Loss& loss) {
  events_[loss.event].cpus[loss.cpu].lost += loss.count;
}

void HotSpots::on_missed_periods(const decode::Loss& missed) {
  events_[missed.event].cpus[missed.cpu].missed_periods += missed.count;
}

void HotSpots::pause() {
  if (wanted_.load(std::memory_order_relaxed) && wanted_.exchange(false)) publish(false);
}

HotSpots::Event HotSpots::draw(std::size_t event, double seconds, bool last) {
  const format::EventDescription& description = metadata_->events[event];
  EventCounts& counts = events_[event];
  Event drawn{description.name, (description.attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0};
  std::uint64_t fresh = 0;
  for (auto& [cpu, own] : counts.cpus) {
    const std::uint64_t added = own.samples - std::exchange(own.samples_shown, own.samples);
    const double rate = static_cast<double>(last ? own.samples : added) / std::max(seconds, 1e-3);
    drawn.by_cpu[cpu] = {own.samples, own.lost, own.missed_periods, rate};
    drawn.all.samples += own.samples;
    drawn.all.lost += own.lost;
    drawn.all.missed_periods += own.missed_periods;
    drawn.all.rate += rate;
    fresh += added;
  }
  // While nothing happens nothing fades, so the shares never shrink to nought over nought.
  const double fade = fresh == 0 ? 1 : std::exp2(-std::min(Seconds(seconds) / kHalfLife, 32.0));
  for (std::size_t id = 0; id < counts.weights.size(); ++id) {
    Weights& weights = counts.weights[id];
    if (weights.counted_in == 0) continue;
    drawn.rows.push_back({&symbolizer_.function(static_cast<symbols::FunctionId>(id)),
                          weights.self / counts.weight, weights.total / counts.weight,
                          weights.samples});
    weights.self *= fade;
    weights.total *= fade;
  }
  counts.weight *= fade;
  return drawn;
}

void HotSpots::publish(bool last) {
  const Clock::time_point now = Clock::now();
  const Seconds span = now - (last ? began_ : published_);
  published_ = now;
  Picture picture{{}, symbolizer_.warnings(), now - began_, last};
  for (std::size_t event = 0; event < events_.size(); ++event) {
    const perf_event_attr& attr = metadata_->events[event].attr;
    if (attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_DUMMY) continue;
    picture.events.push_back(draw(event, span.count(), last));
  }
  const std::scoped_lock lock(mutex_);
  picture_ = std::move(picture);
  wakeup_.signal();
}

std::optional<HotSpots::Picture> HotSpots::take_picture() {
  const std::scoped_lock lock(mutex_);
  wakeup_.clear();
  return std::exchange(picture_, std::nullopt);
}

}  // namespace collect::analysis
