#include "capture/writer.h"

#include <pthread.h>

#include "os/output_closed.h"

namespace collect::capture {
namespace {

/// A reader on another CPU can see a ring between a record's timestamp and its publication. The
/// pause between rounds leaves the writing CPU time to finish, even a virtual one.
constexpr auto kPauseBetweenRounds = std::chrono::milliseconds(15);

bool has_samples(const BatchQueues::Message& message) {
  return message.batch != nullptr && message.batch->kind == Batch::Kind::samples;
}

}  // namespace

Writer::Writer(Pipeline& pipeline)
    : pipeline_(pipeline), answered_(pipeline.config.readers), worker_(pipeline.writer_wakeup) {
  worker_.start("collect/writer", [this] { step(); });
  call([this] { ::pthread_getcpuclockid(::pthread_self(), &cpu_clock_); });
}

std::uint64_t Writer::activity_within_calls() const {
  const std::scoped_lock lock(look_mutex_);
  Look look{call_edges_, {}, last_look_.activity};
  ::clock_gettime(cpu_clock_, &look.cpu_time);
  const bool in_same_call = look.call_edges % 2 == 1 && look.call_edges == last_look_.call_edges;
  const bool has_run = look.cpu_time.tv_nsec != last_look_.cpu_time.tv_nsec ||
                       look.cpu_time.tv_sec != last_look_.cpu_time.tv_sec;
  if (in_same_call && has_run) ++look.activity;
  last_look_ = look;
  return look.activity;
}

void Writer::guarded(auto&& call) {
  if (failed_) return;
  const std::uint64_t outer = call_edges_ % 2;
  call_edges_ += 1 - outer;
  try {
    call();
    call_edges_ += 1 - outer;
    return;
  } catch (const os::OutputClosed&) {
    pipeline_.requests.stop(StopReason::output_closed);
  } catch (const std::exception& error) {
    pipeline_.requests.fail(error);
  }
  if (sink_ != nullptr) sink_->abandon();
  call_edges_ += 1 - outer;
  failed_ = true;
  sink_ = nullptr;
}

std::future<void> Writer::post(std::function<void()> job) {
  return worker_.post([this, job = std::move(job)] {
    // Readers may go on sending, so take only as much as can have been waiting.
    consume(pipeline_.queues.capacity());
    guarded(job);
  });
}

void Writer::step() {
  constexpr std::size_t kMostPerStep = 64;
  const bool emptied = consume(kMostPerStep);
  if (failed_) release_samples({});
  if (next_round_ && Clock::now() >= *next_round_) {
    next_round_.reset();
    pipeline_.rounds.advance();
  }
  if (!emptied) return;
  if (sink_ != nullptr) guarded([&] { sink_->idle(); });
  worker_.wakeup().wait(pipeline_.config.tick());
}

bool Writer::consume(std::size_t most) {
  for (; most > 0; --most) {
    const auto message = pipeline_.queues.receive();
    if (!message) return true;
    if (holding_ && (message->batch == nullptr || has_samples(*message))) {
      held_.push_back(*message);
      continue;
    }
    if (make_room_) {
      held_.push_back(*message);
      release_samples(make_room_);
      continue;
    }
    const bool is_process_batch = message->batch != nullptr && !has_samples(*message);
    if (has_samples(*message) && sink_ != nullptr && sink_->full()) {
      held_.push_back(*message);
      holding_ = true;
      pipeline_.requests.snapshot();
      continue;
    }
    deliver(*message);
    if (is_process_batch && !holding_ && sink_ != nullptr && sink_->full()) {
      holding_ = true;
      pipeline_.requests.snapshot();
    }
  }
  return false;
}

void Writer::release_samples(const std::function<void()>& make_room) {
  for (; !held_.empty(); held_.pop_front()) {
    if (sink_ != nullptr && has_samples(held_.front()) && sink_->full()) guarded(make_room);
    deliver(held_.front());
  }
  holding_ = false;
}

void Writer::stop_holding(std::function<void()> make_room) {
  make_room_ = std::move(make_room);
  release_samples(make_room_);
}

void Writer::hasten_round(const Batch& batch) {
  // Whoever reads the records must hold two rounds of them, uncompressed and with an entry for
  // each.
  constexpr std::uint64_t kWeightPerRecord = 64;
  constexpr std::uint64_t kMostWeight = 8 * kMiB;
  round_weight_ += batch.used;
  for (const RecordCount& tally : batch.tallies) round_weight_ += kWeightPerRecord * tally.count;
  if (round_weight_ < kMostWeight || next_round_ || pipeline_.rounds.current() == 0) return;
  round_weight_ = 0;
  for (std::size_t i = 0; i < answered_.size(); ++i) {
    if (!answered_[i]) pipeline_.reader_wakeups[i].signal();
    answered_[i] = true;
  }
}

void Writer::deliver(const BatchQueues::Message& message) {
  if (Batch* batch = message.batch) {
    const bool ours_to_release = sink_ == nullptr || !sink_->releases_batches();
    pipeline_.ledger.record(batch->tallies);
    if (sink_ != nullptr) {
      hasten_round(*batch);
      guarded([&] { sink_->write(*batch); });
    } else {
      for (const RecordCount& tally : batch->tallies) pipeline_.ledger.unrecord(tally);
    }
    pipeline_.ledger.note_activity();
    if (ours_to_release) pipeline_.queues.release(*batch);
    return;
  }
  answered_[message.reader] = true;
  if (++readers_done_ == pipeline_.config.readers) {
    // Every ring has had a drain that began after the last round ended, and it is all in the sink.
    if (sink_ != nullptr) guarded([&] { sink_->end_round(); });
    readers_done_ = round_weight_ = 0;
    answered_.assign(pipeline_.config.readers, false);
    next_round_ = Clock::now() + kPauseBetweenRounds;
  }
}

}  // namespace collect::capture
