#include "sinks/batch_sinks.h"

#include <utility>

namespace collect::sinks {

BatchSinks::BatchSinks(FileSink* files, std::vector<BatchSink*> added,
                       const format::Metadata& metadata)
    : files_(files), added_(std::move(added)) {
  if (added_.empty()) return;
  format::Buffer header = format::encode_stream_preamble(metadata);
  format::Encoder(header).bytes(format::encode_id_index(metadata));
  for (BatchSink* sink : added_) sink->begin(header);
}

void BatchSinks::describe(format::Bytes records) {
  if (files_ != nullptr) files_->describe(records);
  write_to_added(records);
}

void BatchSinks::write(capture::BatchPtr batch) {
  if (files_ != nullptr) files_->write(*batch);
  write_to_added(batch->records());
  rounds_.add_records();
  if (files_ != nullptr) return;
  for (capture::Receipt& receipt : batch->receipts) receipt.commit();
}

void BatchSinks::end_round() {
  if (files_ != nullptr) files_->end_round();
  if (rounds_.take()) write_to_added(format::round_marker());
}

void BatchSinks::idle() {
  if (files_ != nullptr) files_->idle();
}

void BatchSinks::finish() {
  if (files_ != nullptr) files_->finish();
  for (unsigned i = 0; i < format::kClosingRounds; ++i) write_to_added(format::round_marker());
  for (BatchSink* sink : added_) sink->finish();
}

void BatchSinks::abandon() {
  if (files_ != nullptr) files_->abandon();
}

void BatchSinks::write_to_added(format::Bytes records) {
  for (BatchSink* sink : added_) sink->write(records);
}

}  // namespace collect::sinks
