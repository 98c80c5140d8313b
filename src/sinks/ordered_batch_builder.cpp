#include "sinks/ordered_batch_builder.h"

#include <algorithm>
#include <utility>

#include "format/process_records.h"

namespace collect::sinks {
namespace {

constexpr std::size_t kBatchBytes = format::Compressor::kMaxInputBytes;

}  // namespace

OrderedBatchBuilder::OrderedBatchBuilder(capture::Sink& sink, capture::SizeLimit& size_limit,
                                         int compression_level)
    : sink_(sink), size_limit_(size_limit), memory_(2 * kBatchBytes) {
  if (compression_level != 0) compressor_.emplace(compression_level);
  process_records_.kind = capture::Batch::Kind::process_records;
  process_records_.storage = std::span(memory_).first(kBatchBytes);
  samples_.storage = std::span(memory_).last(kBatchBytes);
}

void OrderedBatchBuilder::add(format::Bytes record, capture::Receipt receipt) {
  const std::uint32_t type = format::header_of(record).type;
  const bool describes_tasks = format::is_process_record(type) || type == PERF_RECORD_MMAP;
  capture::Batch& batch = describes_tasks ? process_records_ : samples_;
  const std::size_t pending = pending_bytes(batch);
  if (pending + record.size() > kBatchBytes ||
      (pending != 0 && std::cmp_greater_equal(pending, size_limit_.left()))) {
    flush();
  }
  if (type == PERF_RECORD_SAMPLE && size_limit_.left() <= 0) {
    return receipt.drop(capture::DropReason::outside_recording);
  }
  batch.sample_times.add(record);
  if (compressor_ && &batch == &samples_) {
    compressor_->add(record);
  } else {
    std::copy(record.begin(), record.end(), batch.room().begin());
    batch.used += record.size();
  }
  if (receipt.records() == 0) return;
  const auto same = std::ranges::find_if(
      batch.receipts, [&](const capture::Receipt& each) { return each.has_same_id(receipt); });
  (same != batch.receipts.end() ? *same : batch.receipts.emplace_back()).merge(std::move(receipt));
}

void OrderedBatchBuilder::idle() {
  flush();
  sink_.idle();
}

void OrderedBatchBuilder::finish() {
  flush();
  sink_.finish();
}

void OrderedBatchBuilder::abandon() {
  process_records_.receipts.clear();
  samples_.receipts.clear();
  sink_.abandon();
}

std::size_t OrderedBatchBuilder::pending_bytes(const capture::Batch& batch) const {
  return compressor_ && &batch == &samples_ ? compressor_->pending_bytes() : batch.used;
}

void OrderedBatchBuilder::flush() {
  // Process records go first, so that a file that is cut short has the maps of its last samples.
  write(process_records_);
  if (compressor_) samples_.used = compressor_->seal(samples_.storage);
  write(samples_);
  // The records are in order, so a round may end anywhere.
  sink_.end_round();
}

void OrderedBatchBuilder::write(capture::Batch& batch) {
  if (batch.used == 0) return;
  size_limit_.spend(batch.used);
  // No sink after this one keeps a batch, so it is empty again when the call ends.
  sink_.write(capture::BatchPtr(&batch, {}));
  batch.sample_times = {};
}

}  // namespace collect::sinks
