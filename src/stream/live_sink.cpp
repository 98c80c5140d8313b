#include "stream/live_sink.h"

#include "format/process_records.h"

namespace collect::stream {

LiveSink::LiveSink(format::Metadata metadata, capture::Pipeline& pipeline, Consumer& consumer)
    : metadata_(std::move(metadata)),
      schema_(metadata_.events),
      pipeline_(pipeline),
      consumer_(consumer),
      times_(pipeline.ledger.ids().last() / pipeline.ledger.ids().events()),
      stream_(pool_, [this](format::Bytes record) { consumer_.take(record); }) {
  // A consumer can keep a CPU busy, and must not keep it from that CPU's reader.
  os::leave_realtime();
  consumer_.begin(metadata_, schema_);
}

void LiveSink::Lease::give_back() {
  --sink_.leased_;
  sink_.pipeline_.queues.release(batch_);
}

void LiveSink::describe(format::Bytes records) {
  format::for_each_record(records, [this](format::Bytes record) { consumer_.take(record); });
}

void LiveSink::write(capture::Batch& batch) {
  pipeline_.ledger.output_bytes() += batch.used;
  Lease& lease = leases_.try_emplace(&batch, *this, batch).first->second;
  ++leased_;
  {
    const Pin pin(lease);
    format::for_each_record(
        batch.records(), [&](format::Bytes record) { stream_.push(place(record), record, lease); });
  }
  if (leased_ > pipeline_.queues.capacity() / 8) stream_.copy_out();
}

std::uint64_t LiveSink::place(format::Bytes record) {
  const perf_event_header header = format::header_of(record);
  const std::uint64_t time = pipeline_.layout.stamp_of(record).time;
  if (format::is_process_record(header.type)) return time;
  const auto id = format::load<std::uint64_t>(&record[format::Layout::id_offset(header)]);
  auto& [last, loss] = times_[id % times_.size()];
  if (header.type == PERF_RECORD_LOST && loss == 0) loss = last;
  if (header.type != PERF_RECORD_LOST_SAMPLES) return last = time;
  return std::max(loss != 0 ? std::exchange(loss, 0) : last, stream_.delivered_time());
}

void LiveSink::finish() {
  stream_.flush();
  consumer_.end();
}

}  // namespace collect::stream
