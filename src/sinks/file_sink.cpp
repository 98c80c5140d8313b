#include "sinks/file_sink.h"

#include "os/text.h"

namespace collect::sinks {

FileSink::FileSink(Output options, format::Metadata metadata, capture::Ledger& ledger,
                   bool pin_memory, os::Notes& notes)
    : options_(std::move(options)),
      metadata_(std::move(metadata)),
      ledger_(ledger),
      appender_(pin_memory, notes),
      series_(options_.path, options_.rotation ? options_.rotation->max_files : 0),
      main_(options_.stream_fd ? std::make_unique<perfdata::Destination>(*options_.stream_fd)
                               : std::make_unique<perfdata::Destination>(options_.path)) {
  if (options_.rotation && is_stream()) {
    throw UsageError("a pipe or device cannot be split into files",
                     "give `Output::path` a file's name, or leave out `Output::rotation`");
  }
  if (!options_.flight_recorder) open(*main_);
  if (options_.rotation || options_.flight_recorder) {
    tracker_.emplace(format::Layout(metadata_.events.front().attr.sample_type),
                     options_.flight_recorder);
  }
}

void FileSink::write(capture::Batch& batch) {
  if (tracker_ && batch.kind == capture::Batch::Kind::process_records)
    tracker_->add(batch.records());
  if (file_) file_->write(batch);
}

void FileSink::end_round() {
  if (tracker_) tracker_->end_round();
  // A dump's samples are older than the rounds know, so it makes no promise about their order.
  if (file_ && !options_.flight_recorder) file_->end_round();
}

void FileSink::idle() {
  if (file_) file_->idle();
}

bool FileSink::full() const {
  return file_ && options_.rotation && options_.rotation->bytes != 0 &&
         file_->sample_bytes() >= options_.rotation->bytes;
}

void FileSink::describe(format::Bytes records) {
  if (tracker_) tracker_->add(records);
  if (file_) file_->describe(records);
}

void FileSink::publish() {
  if (options_.flight_recorder) return;
  main_->publish();
  main_has_data_ = true;
}

void FileSink::rotate() {
  close();
  series_.add_with_timestamp(*main_);
  main_has_data_ = false;
  main_ = std::make_unique<perfdata::Destination>(options_.path);
  open(*main_);
  publish();
}

void FileSink::begin_dump(bool last) {
  if (!last) dump_ = std::make_unique<perfdata::Destination>(options_.path + ".dump");
  open(last ? *main_ : *dump_);
  if (!last) return;
  main_->publish();
  main_has_data_ = true;
}

void FileSink::end_dump() {
  close();
  series_.add_with_timestamp(*dump_);
  dump_.reset();
}

void FileSink::finish() {
  close();
  if (is_stream()) main_->close();
  if (!options_.rotation || options_.flight_recorder) return;
  series_.add_with_timestamp(*main_);
  main_has_data_ = false;
}

void FileSink::report(Summary& summary) {
  try {
    if (dump_ && file_) series_.add_with_timestamp(*dump_);
  } catch (const Error&) {
    // The failure that cut the dump short is the one to report.
  }
  summary.files = series_.paths();
  if (main_has_data_ && !is_stream()) summary.files.push_back(main_->path());
  appender_.report(summary.setup);
}

void FileSink::open(perfdata::Destination& destination) {
  file_.emplace(destination, appender_, metadata_, ledger_);
  if (tracker_) file_->describe(tracker_->describe().records());
}

void FileSink::close() {
  if (file_) file_->finish();
  file_.reset();
}

}  // namespace collect::sinks
