#include "capture/reader.h"

#include <fmt/core.h>

#include <cassert>

namespace collect::capture {

using namespace std::chrono_literals;

Reader::Reader(Pipeline& pipeline, std::size_t index, Cpu home, int compression_level)
    : pipeline_(pipeline),
      index_(index),
      home_(home),
      batches_(pipeline, index, compression_level),
      drainer_(pipeline, batches_),
      sources_(pipeline, drainer_, pipeline.reader_wakeups[index]),
      worker_(pipeline.reader_wakeups[index]) {
  worker_.start(fmt::format("collect/{}", number(home)), [this] { step(); });
}

void Reader::step() {
  ++passes_;
  if (stopped_) return worker_.wakeup().wait(kTick);
  try {
    sources_.wait(behind_ ? 2ms : pipeline_.config.tick());
    if (Clock::now() >= next_tick_) {
      next_tick_ = Clock::now() + pipeline_.config.tick();
      check_cpus();
    }
    pass(false);
  } catch (const std::exception& error) {
    stopped_ = true;
    pipeline_.requests.fail(error);
  }
}

void Reader::check_cpus() {
  const bool remote_too = ++ticks_ % static_cast<std::uint64_t>(1s / pipeline_.config.tick()) == 0;
  sources_.check_cpus(home_, remote_too);
}

void Reader::pass(bool force) {
  assert(worker_.is_current_thread());
  const std::uint64_t round = pipeline_.rounds.current();
  sources_.register_new_sources();
  behind_ = false;
  report_losses();
  const bool expands_stages = !is_flight_recorder();
  if (expands_stages) copy_stages();
  // By index, since the list can grow meanwhile.
  for (std::size_t i = 0; i < sources_.rings().size(); ++i) {
    if (sources_.rings()[i]->backward()) continue;
    const RingView ring = sources_.rings()[i]->view();
    const std::uint64_t head = ring.head();
    if (head == ring.tail()) continue;
    // Events are queued before they are enabled. Registering them after reading the head makes
    // every id up to it known.
    sources_.register_new_sources();
    if (!drainer_.drain(ring, sources_.rings()[i]->cpu(), head, force)) behind_ = true;
  }
  if (expands_stages && !behind_) behind_ = !expand_stages(!force);
  sources_.close_hung_up();

  if (Clock::now() >= next_loss_count_ && drainer_.take_loss_notice()) {
    const auto start = Clock::now();
    sources_.count_losses();
    // Asking thousands of events is slow, and must not become a cause of loss itself.
    next_loss_count_ = Clock::now() + std::max<Clock::duration>(pipeline_.config.tick(),
                                                                50 * (Clock::now() - start));
  }
  report_losses();

  // Under congestion, part-filled batches would waste the pool; so they go only once a round.
  const bool completes_round = !behind_ && round != completed_round_;
  if (force || completes_round || !pipeline_.queues.congested()) batches_.flush();
  if (completes_round) {
    pipeline_.queues.send({nullptr, index_});
    completed_round_ = round;
  }
  // A trickle can wait for the writer's own tick, which spares an idle machine a wakeup.
  const std::size_t sent = batches_.take_sent_bytes();
  const bool urgent = sent >= BatchBuilder::kChunkBytes || pipeline_.config.is_live() ||
                      pipeline_.queues.has_backlog();
  if (sent != 0 && urgent) pipeline_.writer_wakeup.signal();
}

void Reader::set_sampling(bool on) {
  sources_.set_enabled(StopPhase::pausing, on);
  // The records now in the rings are from before the switch, so they keep the old marking.
  if (pipeline_.config.ordered) pass(true);
  drainer_.set_paused(!on);
}

void Reader::report_losses() {
  for (const auto& [cpu, expander] : drainer_.expanders()) expander->count_losses();
  // A flight recorder has no file to write them to, until its next dump.
  if (!is_flight_recorder()) batches_.report_losses();
}

bool Reader::is_flight_recorder() const {
  return pipeline_.config.events.front().attr.write_backward;
}

void Reader::copy_stages() {
  for (const auto& [cpu, expander] : drainer_.expanders()) expander->copy_stage();
}

bool Reader::expand_stages(bool may_wait) {
  bool complete = true;
  for (const auto& [cpu, expander] : drainer_.expanders()) {
    if (!expander->expand_stage(may_wait)) complete = false;
  }
  return complete;
}

void Reader::take_snapshot() {
  sources_.register_new_sources();
  // A backward ring drops records only while it is paused. So the lost counters are read on both
  // sides of that, and what a timer event's had gained before can only be missed periods.
  sources_.count_losses();
  copy_stages();
  for (const auto& ring : sources_.rings()) {
    if (!ring->backward()) continue;
    snapshot_.emplace_back(ring->cpu(), ring->take_snapshot());
    drainer_.drops(ring->cpu()).note_full();
  }
  sources_.count_losses();
}

void Reader::send_snapshot() {
  batches_.set_block_when_full(true);
  auto snapshot = std::exchange(snapshot_, {});
  for (auto& [cpu, records] : snapshot) drainer_.drain_snapshot(std::move(records), cpu);
  for (const auto& [cpu, records] : snapshot) drainer_.drops(cpu).reset();
  expand_stages(false);
  report_losses();
  batches_.report_losses();
  batches_.flush();
  batches_.set_block_when_full(false);
}

void Reader::for_each_held_record(const Expander::Visit& visit) {
  for (const auto& [cpu, records] : snapshot_) drainer_.for_each_stamp(records, visit);
  if (snapshot_.empty()) {
    copy_stages();
    for (const auto& ring : sources_.rings()) {
      if (ring->backward()) drainer_.for_each_stamp(ring->peek(), visit);
    }
  }
  for (const auto& [cpu, expander] : drainer_.expanders()) expander->for_each_staged_stamp(visit);
}

void Reader::disable(StopPhase phase) {
  if (phase == StopPhase::housekeeping) stopped_ = true;
  sources_.set_enabled(phase, false);
}

void Reader::finish() {
  batches_.set_block_when_full(true);
  // The ring never reports what was lost after its last record.
  sources_.count_losses();
  pass(true);
  batches_.set_block_when_full(false);
}

}  // namespace collect::capture
