#include "capture/writer.h"

#include <pthread.h>

#include <cassert>

#include "os/output_closed.h"
#include "os/units.h"

namespace collect::capture {
namespace {

/// A reader on another CPU can see a ring between a record's timestamp and its publication. The
/// pause between rounds leaves the writing CPU time to finish, even a virtual one.
constexpr auto kPauseBetweenRounds = std::chrono::milliseconds(15);

}  // namespace

Writer::Writer(Pipeline& pipeline)
    : pipeline_(pipeline), answered_(pipeline.config.readers), worker_(pipeline.writer_wakeup) {
  worker_.start("collect/writer", [this] { step(); });
  call([this] { ::pthread_getcpuclockid(::pthread_self(), &cpu_clock_); });
}

std::uint64_t Writer::activity_within_calls() const {
  const std::scoped_lock lock(check_mutex_);
  ActivityCheck check{call_edges_, {}, last_check_.activity};
  ::clock_gettime(cpu_clock_, &check.cpu_time);
  const bool in_same_call = check.call_edges % 2 == 1 && check.call_edges == last_check_.call_edges;
  const bool has_run = check.cpu_time.tv_nsec != last_check_.cpu_time.tv_nsec ||
                       check.cpu_time.tv_sec != last_check_.cpu_time.tv_sec;
  if (in_same_call && has_run) ++check.activity;
  last_check_ = check;
  return check.activity;
}

void Writer::attach(Sink& sink) {
  assert(worker_.is_current_thread());
  sink_ = &sink;
}

void Writer::detach() {
  assert(worker_.is_current_thread());
  sink_ = nullptr;
}

void Writer::guarded(auto&& call) {
  if (failed_) return;
  ++call_edges_;
  try {
    call();
  } catch (const os::OutputClosed&) {
    failed_ = true;
    pipeline_.requests.stop(StopReason::output_closed);
  } catch (const std::exception& error) {
    failed_ = true;
    pipeline_.requests.fail(error);
  }
  if (failed_ && sink_ != nullptr) std::exchange(sink_, nullptr)->abandon();
  ++call_edges_;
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
  // A job may have released the batches that kept the round open.
  end_round_if_complete();
  const bool emptied = consume(kMostPerStep);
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
    if (message->batch != nullptr) {
      write(*message->batch);
    } else {
      answered_[message->reader] = true;
      ++readers_done_;
      end_round_if_complete();
    }
  }
  return false;
}

void Writer::write(Batch& received) {
  BatchPtr batch(&received, {&pipeline_.queues});
  for (const RecordCount& counted : batch->counts) {
    batch->receipts.push_back(pipeline_.ledger.issue(counted));
  }
  pipeline_.ledger.note_activity();
  if (sink_ == nullptr) return;
  hasten_round(*batch);
  guarded([&] {
    if (batch->kind == Batch::Kind::process_records)
      build_ids_.fill(batch->storage.first(batch->used));
    sink_->write(std::move(batch));
  });
}

void Writer::end_round_if_complete() {
  if (readers_done_ != pipeline_.config.readers) return;
  if (sink_ != nullptr && sink_->holds_batches()) return;
  // Every ring has had a drain that began after the last round ended, and it is all in the sink.
  if (sink_ != nullptr) guarded([&] { sink_->end_round(); });
  readers_done_ = round_weight_ = 0;
  answered_.assign(pipeline_.config.readers, false);
  next_round_ = Clock::now() + kPauseBetweenRounds;
}

void Writer::hasten_round(const Batch& batch) {
  // Whoever reads the records must hold two rounds of them, uncompressed and with a queue entry for
  // each record.
  constexpr std::uint64_t kWeightPerRecord = 64;
  constexpr std::uint64_t kMostWeight = 8 * kMiB;
  round_weight_ += batch.used;
  for (const RecordCount& counted : batch.counts) round_weight_ += kWeightPerRecord * counted.count;
  if (round_weight_ < kMostWeight || next_round_ || pipeline_.rounds.current() == 0) return;
  round_weight_ = 0;
  for (std::size_t i = 0; i < answered_.size(); ++i) {
    if (!answered_[i]) pipeline_.reader_wakeups[i].signal();
    answered_[i] = true;
  }
}

}  // namespace collect::capture
