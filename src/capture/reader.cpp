#include "capture/reader.h"

#include <fmt/core.h>

#include <bit>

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
  sources_.check_cpus(remote_too ? std::nullopt : std::optional(home_));
}

void Reader::pass(bool force) {
  const std::uint64_t round = pipeline_.rounds.current();
  sources_.register_new_sources();
  behind_ = false;
  report_losses();
  // By index, since the list can grow meanwhile.
  for (std::size_t i = 0; i < sources_.rings().size(); ++i) {
    if (sources_.rings()[i]->backward()) continue;
    const RingView ring = sources_.rings()[i]->view();
    const std::uint64_t head = ring.head();
    if (head == ring.tail()) continue;
    // Whatever wrote before this head was handed over before it was enabled.
    sources_.register_new_sources();
    if (!drainer_.drain(ring, head, force)) behind_ = true;
  }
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
  const bool urgent =
      sent >= BatchBuilder::kChunkBytes || pipeline_.config.ordered || pipeline_.queues.congested();
  if (sent != 0 && urgent) pipeline_.writer_wakeup.signal();
}

void Reader::set_sampling(bool on) {
  sources_.set_enabled(StopPhase::pausing, on);
  // What is in the rings is from before the switch.
  if (pipeline_.config.ordered) pass(true);
  drainer_.set_paused(!on);
}

void Reader::report_losses() {
  // A flight recorder has no file to tell them to, until its next snapshot.
  if (!pipeline_.config.events.front().attr.write_backward) batches_.report_losses();
}

void Reader::take_snapshot() {
  sources_.register_new_sources();
  for (const auto& ring : sources_.rings()) {
    if (ring->backward()) snapshot_.push_back(ring->take_snapshot());
  }
}

void Reader::send_snapshot() {
  batches_.set_block_when_full(true);
  for (format::Buffer& records : std::exchange(snapshot_, {})) {
    // Dressed as a forward ring, the copy takes the same way as any other records.
    const std::size_t head = records.size();
    records.resize(std::bit_ceil(head));
    perf_event_mmap_page control{};
    drainer_.drain({control, records}, head, true);
  }
  sources_.count_losses();
  batches_.report_losses();
  batches_.flush();
  batches_.set_block_when_full(false);
}

void Reader::find_sampled_threads(std::unordered_set<Tid>& threads) const {
  for (const auto& ring : sources_.rings()) {
    if (!ring->backward()) continue;
    format::for_each_record(ring->peek(), [&](format::Bytes record) {
      if (record.size() > pipeline_.config.layout.trailer_bytes()) {
        threads.insert(pipeline_.config.layout.stamp_of(record).tid);
      }
    });
  }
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
