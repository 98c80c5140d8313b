#include "sinks/ordered_batch_builder.h"

#include <algorithm>

#include "format/process_records.h"

namespace collect::sinks {
namespace {

using Kind = capture::Batch::Kind;

constexpr std::size_t kBatchBytes = format::Compressor::kMaxInputBytes;

}  // namespace

OrderedBatchBuilder::OrderedBatchBuilder(capture::Pipeline& pipeline, capture::Sink& sink,
                                         int compression_level, std::function<void()> make_room)
    : pipeline_(pipeline),
      sink_(sink),
      make_room_(std::move(make_room)),
      memory_(3 * kBatchBytes),
      frame_(std::span(memory_).last(kBatchBytes)) {
  if (compression_level != 0) compressor_.emplace(compression_level);
  batches_[0].kind = Kind::process_records;
  batches_[0].storage = std::span(memory_).first(kBatchBytes);
  batches_[1].storage = std::span(memory_).subspan(kBatchBytes, kBatchBytes);
}

void OrderedBatchBuilder::take(format::Bytes record) {
  const std::uint32_t type = format::header_of(record).type;
  capture::Batch& batch = batches_[format::is_process_record(type) ? 0 : 1];
  if (batch.room().size() < record.size() ||
      (batch.used != 0 && std::cmp_greater_equal(batch.used, pipeline_.size_limit.left()))) {
    flush();
  }
  const std::uint64_t id = capture::tallied_id(record);
  if (type == PERF_RECORD_SAMPLE && pipeline_.size_limit.left() <= 0) {
    // The run ended before this sample.
    --pipeline_.ledger[id].recorded;
    return;
  }
  std::copy(record.begin(), record.end(), batch.room().begin());
  batch.used += record.size();
  if (id == 0) return;
  const auto tally = std::find_if(batch.tallies.begin(), batch.tallies.end(),
                                  [&](const capture::RecordCount& each) { return each.id == id; });
  ++(tally != batch.tallies.end() ? *tally
                                  : batch.tallies.emplace_back(capture::RecordCount{id, 0}))
        .count;
}

void OrderedBatchBuilder::pause() {
  flush();
  sink_.idle();
}

void OrderedBatchBuilder::end() {
  flush();
  sink_.finish();
}

void OrderedBatchBuilder::flush() {
  try {
    for (capture::Batch& batch : batches_) {
      if (batch.used != 0) write(batch);
    }
  } catch (...) {
    for (capture::Batch& batch : batches_) {
      for (const capture::RecordCount& tally : batch.tallies) pipeline_.ledger.unrecord(tally);
      batch.tallies.clear();
    }
    throw;
  }
  // The records are in order, so a round may end anywhere.
  sink_.end_round();
}

void OrderedBatchBuilder::write(capture::Batch& batch) {
  if (sink_.full()) make_room_();
  if (batch.kind == Kind::samples && compressor_) {
    batch.used = compressor_->pack(batch.records(), frame_);
    std::swap(batch.storage, frame_);
  }
  pipeline_.size_limit.spend(batch.used);
  const auto empty = [&] {
    batch.used = 0;
    batch.tallies.clear();
  };
  try {
    sink_.write(batch);
  } catch (...) {
    // A sink answers for the batches that it has been given.
    empty();
    throw;
  }
  empty();
}

}  // namespace collect::sinks
