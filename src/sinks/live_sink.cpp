#include "sinks/live_sink.h"

#include <algorithm>
#include <utility>

#include "format/process_records.h"

namespace collect::sinks {

LiveSink::LiveSink(format::Metadata metadata, capture::Pipeline& pipeline, Receivers receivers)
    : metadata_(std::move(metadata)),
      schema_(metadata_.events),
      pipeline_(pipeline),
      receivers_(std::move(receivers)),
      queued_(pipeline.config.ids.last() + 1),
      stream_(
          pool_, [this](format::Bytes record) { deliver(record); },
          std::max<std::size_t>(stream::OrderedStream::kDefaultCapBytes, pipeline.queues.bytes())) {
  if (receivers_.consumer != nullptr) receivers_.consumer->begin(metadata_, schema_);
}

void LiveSink::Lease::hold(capture::BatchPtr batch) {
  ++sink_.leased_batches_;
  batch_ = std::move(batch);
}

void LiveSink::Lease::give_back() {
  --sink_.leased_batches_;
  batch_.reset();
}

void LiveSink::describe(format::Bytes records) {
  writer_thread_.check();
  format::for_each_record(records, [this](format::Bytes record) { deliver(record); });
}

void LiveSink::write(capture::BatchPtr batch) {
  writer_thread_.check();
  if (receivers_.batches == nullptr) {
    pipeline_.ledger.add_output_bytes(batch->used);
    pipeline_.size_limit.spend(batch->used);
  }
  for (std::size_t i = 0; i < batch->counts.size(); ++i) {
    queued_[batch->counts[i].id].merge(std::move(batch->receipts[i]));
  }
  const format::Bytes records = batch->records();
  Lease& lease = leases_.try_emplace(batch.get(), *this, batch->storage.size()).first->second;
  lease.hold(std::move(batch));
  {
    const stream::Pin pin(lease);
    format::for_each_record(records, [&](format::Bytes record) {
      const std::uint64_t time = pipeline_.config.layout.stamp_of(record).time;
      stream_.push(loss_placement_.sort_time(record, time, stream_.delivered_time()), record,
                   lease);
    });
  }
  if (leased_batches_ > pipeline_.queues.capacity() / 8) stream_.copy_out();
}

capture::Receipt LiveSink::take_receipt(format::Bytes record) {
  const std::uint64_t id = capture::counted_id(record);
  const std::uint32_t type = format::header_of(record).type;
  if (id == 0) return {};
  // Other records of a sampling event, such as AUX, are passed on without being counted.
  const bool counted = type == PERF_RECORD_SAMPLE || format::is_process_record(type) ||
                       pipeline_.config.events[pipeline_.config.ids.event_of(id)].role ==
                           event::Event::Role::process_records;
  return counted ? queued_[id].take_one() : capture::Receipt();
}

void LiveSink::deliver(format::Bytes record) {
  capture::Receipt receipt = take_receipt(record);
  if (receivers_.filter && !receivers_.filter(record)) {
    return receipt.drop(capture::DropReason::switched_off);
  }
  if (receivers_.batches != nullptr) receivers_.batches->add(record, std::exchange(receipt, {}));
  if (receivers_.consumer != nullptr) receivers_.consumer->take(record);
  receipt.commit();
}

void LiveSink::idle() {
  if (stream_.statistics().late != 0) pipeline_.ledger.note_disorder();
  if (receivers_.batches != nullptr) receivers_.batches->idle();
  if (receivers_.consumer != nullptr) receivers_.consumer->pause();
}

void LiveSink::deliver_until(std::uint64_t time) {
  writer_thread_.check();
  stream_.deliver_until(time);
  idle();
}

void LiveSink::finish() {
  deliver_until(UINT64_MAX);
  if (receivers_.batches != nullptr) receivers_.batches->finish();
  if (receivers_.consumer != nullptr) receivers_.consumer->end();
}

void LiveSink::abandon() {
  stream_.discard();
  for (capture::Receipt& receipt : queued_) receipt.drop(capture::DropReason::output_failed);
  if (receivers_.batches != nullptr) receivers_.batches->abandon();
}

}  // namespace collect::sinks
