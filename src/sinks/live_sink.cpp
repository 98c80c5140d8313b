#include "sinks/live_sink.h"

#include "format/process_records.h"

namespace collect::sinks {

LiveSink::LiveSink(format::Metadata metadata, capture::Pipeline& pipeline,
                   stream::Consumer& consumer, bool is_output)
    : metadata_(std::move(metadata)),
      schema_(metadata_.events),
      pipeline_(pipeline),
      consumer_(consumer),
      is_output_(is_output),
      undelivered_(pipeline.ledger.ids().last() + 1),
      times_(pipeline.ledger.ids().last() / pipeline.ledger.ids().events()),
      stream_(
          pool_, [this](format::Bytes record) { deliver(record); },
          std::max<std::size_t>(stream::OrderedStream::kDefaultCapBytes, pipeline.queues.bytes())) {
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
  if (is_output_) {
    pipeline_.ledger.output_bytes() += batch.used;
    pipeline_.size_limit.spend(batch.used);
  }
  for (const capture::RecordCount& tally : batch.tallies) undelivered_[tally.id] += tally.count;
  Lease& lease = leases_.try_emplace(&batch, *this, batch).first->second;
  ++leased_;
  {
    const stream::Pin pin(lease);
    format::for_each_record(
        batch.records(), [&](format::Bytes record) { stream_.push(place(record), record, lease); });
  }
  if (leased_ > pipeline_.queues.capacity() / 8) stream_.copy_out();
}

std::uint64_t LiveSink::place(format::Bytes record) {
  const perf_event_header header = format::header_of(record);
  const std::uint64_t time = pipeline_.config.layout.stamp_of(record).time;
  if (format::is_process_record(header.type)) return time;
  auto& [last, loss] = times_[format::Layout::id_of(record) % times_.size()];
  if (header.type == PERF_RECORD_LOST && loss == 0) loss = last;
  if (header.type != PERF_RECORD_LOST_SAMPLES) return last = time;
  return std::max(loss != 0 ? std::exchange(loss, 0) : last, stream_.delivered_time());
}

void LiveSink::deliver(format::Bytes record) {
  consumer_.take(record);
  --undelivered_[capture::tallied_id(record)];
}

void LiveSink::idle() {
  if (stream_.statistics().late != 0) pipeline_.ledger.note_disorder();
  consumer_.pause();
}

void LiveSink::deliver_until(std::uint64_t time) {
  stream_.deliver_until(time);
  idle();
}

void LiveSink::finish() {
  deliver_until(UINT64_MAX);
  consumer_.end();
}

void LiveSink::abandon() {
  stream_.copy_out();
  for (std::uint64_t id = 1; id < undelivered_.size(); ++id) {
    pipeline_.ledger.unrecord({id, std::exchange(undelivered_[id], 0)});
  }
}

}  // namespace collect::sinks
