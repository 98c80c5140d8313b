#include "sinks/batch_sinks.h"

#include <utility>

namespace collect::sinks {

BatchSinks::BatchSinks(capture::Sink* own, std::vector<BatchSink*> added,
                       const format::Metadata& metadata)
    : own_(own), added_(std::move(added)) {
  if (added_.empty()) return;
  format::Buffer header = format::encode_stream_preamble(metadata);
  format::Encoder(header).bytes(format::encode_id_index(metadata));
  for (BatchSink* sink : added_) sink->begin(header);
}

void BatchSinks::describe(format::Bytes records) {
  if (own_ != nullptr) own_->describe(records);
  pass_on(records);
}

void BatchSinks::write(capture::Batch& batch) {
  if (own_ != nullptr) own_->write(batch);
  pass_on(batch.records());
  rounds_.add_records();
}

void BatchSinks::end_round() {
  if (own_ != nullptr) own_->end_round();
  if (rounds_.take()) pass_on(format::round_marker());
}

void BatchSinks::idle() {
  if (own_ != nullptr) own_->idle();
}

void BatchSinks::finish() {
  if (own_ != nullptr) std::exchange(own_, nullptr)->finish();
  for (unsigned i = 0; i < format::kClosingRounds; ++i) pass_on(format::round_marker());
  for (BatchSink* sink : added_) sink->finish();
}

void BatchSinks::pass_on(format::Bytes records) {
  try {
    for (BatchSink* sink : added_) sink->write(records);
  } catch (...) {
    // The run's own output is still sound, and holds what is booked as recorded.
    if (own_ != nullptr) std::exchange(own_, nullptr)->finish();
    throw;
  }
}

}  // namespace collect::sinks
