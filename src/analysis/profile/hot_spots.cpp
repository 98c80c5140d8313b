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
  if (!(view.sample.in_kernel ? options_.hides_kernel : options_.hides_user))
    add_to_rows(view, counts);
  ++counts.cpus[decode::cpu_by_id(metadata_->events[view.event], view.sample.stamp)].samples;
  // The stream calls `pause` only when it has caught up, which under load may be never.
  pause();
}

void HotSpots::add_to_rows(const decode::SampleView& view, EventCounts& counts) {
  const symbols::FunctionId leaf = symbolizer_.leaf(view).function;
  const bool has_name = options_.comms.empty() || options_.comms.contains(view.thread_name());
  const bool is_own = has_name && code_.allows(leaf);
  if (options_.relative && !is_own) return;
  const auto weight = static_cast<double>(std::max<std::uint64_t>(view.sample.period, 1));
  counts.weight += weight;
  if (!has_name) return;

  ++samples_;
  labels_.start_sample(view);
  const auto add_total = [&](symbols::FunctionId function) -> Weights& {
    const std::size_t row = labels_.row_of(function);
    if (row >= counts.weights.size()) counts.weights.resize(row + 1);
    Weights& weights = counts.weights[row];
    if (std::exchange(weights.last_sample, samples_) != samples_) weights.total += weight;
    return weights;
  };
  if (options_.totals) {
    for (const symbols::Frame& frame : symbolizer_.stack(view)) {
      if (code_.allows(frame.function)) add_total(frame.function);
    }
  }
  if (!is_own) return;
  Weights& own = add_total(leaf);
  own.self += weight;
  own.own += {1, view.sample.period};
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
  Event result{
      .name = description.name,
      .has_stacks = options_.totals && (description.attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0,
      .keys = options_.keys};
  for (auto& [cpu, own] : counts.cpus) {
    const std::uint64_t added =
        own.samples - std::exchange(own.samples_at_last_snapshot, own.samples);
    const double rate = static_cast<double>(last ? own.samples : added) / std::max(seconds, 1e-3);
    result.by_cpu[cpu] = {own.samples, own.lost, own.missed_periods, rate};
    result.all.samples += own.samples;
    result.all.lost += own.lost;
    result.all.missed_periods += own.missed_periods;
    result.all.rate += rate;
  }
  // Weights fade only while samples arrive. Otherwise a long idle time would take them all to 0,
  // and the shares to 0/0.
  const double fade = counts.weight == counts.weight_at_last_snapshot
                          ? 1
                          : std::exp2(-std::min(Seconds(seconds) / kHalfLife, 32.0));
  for (std::size_t id = 0; id < counts.weights.size(); ++id) {
    Weights& weights = counts.weights[id];
    if (weights.last_sample == 0) continue;
    result.rows.push_back({&labels_.of(id), weights.self / counts.weight,
                           weights.total / counts.weight, weights.own});
    weights.self *= fade;
    weights.total *= fade;
  }
  counts.weight *= fade;
  if (options_.forgets) {
    counts.weights.clear();
    counts.weight = 0;
  }
  counts.weight_at_last_snapshot = counts.weight;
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
  if (!options_.forgets) snapshots_.clear();
  snapshots_.push_back(std::move(snapshot));
  wakeup_.signal();
}

std::optional<HotSpots::Snapshot> HotSpots::take_snapshot() {
  const std::scoped_lock lock(mutex_);
  if (snapshots_.size() <= 1) wakeup_.clear();
  if (snapshots_.empty()) return std::nullopt;
  Snapshot oldest = std::move(snapshots_.front());
  snapshots_.pop_front();
  return oldest;
}

}  // namespace collect::analysis
