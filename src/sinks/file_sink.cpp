#include "sinks/file_sink.h"

#include <algorithm>

#include "capture/capture_config.h"
#include "os/clocks.h"
#include "os/text.h"

namespace collect::sinks {

FileSink::FileSink(Output options, format::Metadata metadata, capture::Ledger& ledger,
                   bool pin_memory, os::Notes& notes, FileListener* listener)
    : options_(std::move(options)),
      metadata_(std::move(metadata)),
      ledger_(ledger),
      notes_(notes),
      listener_(listener),
      appender_(pin_memory, notes),
      main_(options_.stream_fd ? std::make_unique<perfdata::Destination>(*options_.stream_fd)
                               : std::make_unique<perfdata::Destination>(options_.path)),
      name_(main_->name()),
      series_(name_, options_.rotation ? options_.rotation->max_files : 0, notes, listener) {
  if (options_.rotation && is_stream()) {
    throw UsageError("a pipe or device cannot be split into files",
                     "give `Output::path` a file's name, or leave out `Output::rotation`");
  }
  if ((options_.timestamp_name || options_.sample_times) && is_stream()) {
    throw UsageError(
        "a pipe or device has no name for `Output::timestamp_name`, and no header for "
        "`Output::sample_times`",
        "give `Output::path` a file's name");
  }
  if (options_.dump_slower_than.count() > 0 && is_stream()) {
    throw UsageError("a pipe or device takes only one dump, at the end",
                     "give `Output::path` a file's name, or leave out `Output::dump_slower_than`");
  }
  if (!options_.flight_recorder) open(*main_);
  if (options_.rotation || options_.flight_recorder) {
    tracker_.emplace(format::Layout(metadata_.events.front().attr.sample_type),
                     options_.flight_recorder);
  }
  if (listener_ != nullptr) listener_->begin(metadata_);
}

void FileSink::follow_tasks(format::Bytes process_records) {
  if (tracker_) tracker_->add(process_records);
  if (listener_ != nullptr) listener_->on_process_records(process_records);
}

void FileSink::write(capture::Batch& batch) {
  writer_thread_.check();
  const bool has_samples = batch.kind == capture::Batch::Kind::samples;
  if (!has_samples) follow_tasks(batch.records());
  if (file_ && (has_samples || !options_.flight_recorder)) return file_->write(batch);
  // A flight recorder's process records go into its table of tasks, and from there into the dumps.
  for (capture::Receipt& receipt : batch.receipts) receipt.commit();
}

void FileSink::end_round() {
  if (tracker_) tracker_->end_round();
  // A dump's samples are older than the rounds know, so it makes no promise about their order.
  if (file_ && !options_.flight_recorder) file_->end_round();
}

void FileSink::idle() {
  if (file_) options_.unbuffered ? file_->flush() : file_->idle();
  if (!main_has_data_ || main_removed_ || Clock::now() < next_removal_check_) return;
  next_removal_check_ = Clock::now() + capture::kTick;
  main_removed_ = main_->is_removed();
  if (main_removed_) series_.note_removal(*main_);
}

bool FileSink::full() const {
  if (!file_ || !options_.rotation || options_.flight_recorder) return false;
  // Whatever more went into a removed file would be gone too.
  if (main_removed_) return true;
  const std::uint64_t limit = options_.rotation->bytes;
  // Each file repeats the description of the tasks. New records always get half of the limit.
  return limit != 0 &&
         file_->batch_bytes() + std::min(file_->description_bytes(), limit / 2) >= limit;
}

void FileSink::describe(format::Bytes records) {
  follow_tasks(records);
  if (file_) file_->describe(records);
}

void FileSink::publish() {
  if (options_.flight_recorder) return;
  main_->publish();
  main_has_data_ = true;
}

void FileSink::rotate() {
  close();
  add_main_with_timestamp();
  main_ = create_file();
  open(*main_);
  if (file_ && tracker_) file_->describe(tracker_->describe().records());
  publish_or_divert();
}

void FileSink::begin_dump(bool last, const tasks::SampleTimes& samples) {
  // A failure on another thread may have cut the previous dump short.
  if (dump_) end_dump();
  if (!last) dump_ = create_file();
  if (last && main_->is_removed()) main_ = create_file();
  open(last ? *main_ : *dump_);
  if (file_ && tracker_) file_->describe(tracker_->describe_for(samples).records());
  if (last) publish_or_divert();
}

std::string FileSink::end_dump() {
  close();
  std::string path = series_.add_with_timestamp(*dump_);
  dump_.reset();
  return path;
}

void FileSink::finish() {
  if (dump_) end_dump();
  close();
  if (is_stream()) return main_->close();
  if (options_.rotation && !options_.flight_recorder) return add_main_with_timestamp();
  if (!main_->is_removed()) {
    if (options_.timestamp_name) add_main_with_timestamp();
    return;
  }
  main_has_data_ = false;
  throw Error(ErrorKind::not_found,
              os::quote(main_->path()) + " was removed during the run, so the recording is gone",
              "record again, where nothing removes the file", ENOENT);
}

void FileSink::abandon() {
  try {
    // If it was a consumer or a `BatchSink` that threw, the file is sound and can be finished.
    if (file_ && !file_->has_failed()) finish();
    // A dump whose header could not be written is of no use.
    if (!file_) dump_.reset();
    file_.reset();
    if (dump_) end_dump();
  } catch (const std::exception&) {
    // The first failure is the one to report.
    file_.reset();
  }
}

void FileSink::report(Summary& summary) {
  writer_thread_.check();
  if (main_has_data_ && !is_stream()) series_.add(*main_);
  series_.report(summary);
  appender_.report(summary.setup);
  // The run is over, so another may take the name although this object lives on.
  main_->close();
}

std::unique_ptr<perfdata::Destination> FileSink::create_file() {
  name_ = name_.refreshed();
  return std::make_unique<perfdata::Destination>(name_);
}

void FileSink::publish_or_divert() {
  if (!main_->try_publish() && main_->publish_as(series_.next_name(name_))) {
    notes_.add(os::quote(name_.path()) +
               " is being written by another recording, so this one's name has a timestamp");
  }
  main_has_data_ = true;
}

void FileSink::add_main_with_timestamp() {
  series_.add_with_timestamp(*main_);
  main_has_data_ = main_removed_ = false;
  main_->close();
}

void FileSink::open(perfdata::Destination& destination) {
  writer_thread_.check();
  // The wall clock may have been set since the run began, as it often is just after a boot.
  if (auto& clock = metadata_.clock) {
    constexpr std::int64_t kLeastStepNs = 50'000'000;
    const std::uint64_t wall_ns = os::clock_ns(CLOCK_REALTIME);
    const std::uint64_t clock_ns = os::clock_ns(clock->clock);
    const auto step = static_cast<std::int64_t>(wall_ns - clock->wall_time_of(clock_ns));
    if (std::abs(step) >= kLeastStepNs) {
      *clock = {clock->clock, clock->resolution_ns, wall_ns, clock_ns};
      if (listener_ != nullptr) listener_->begin(metadata_);
    }
  }
  file_.emplace(destination, appender_, metadata_, ledger_);
}

void FileSink::close() {
  if (!file_) return;
  if (const auto times = file_->sample_times(); options_.sample_times && !times.empty()) {
    metadata_.sample_times = {times.first, times.last};
  }
  file_->finish();
  file_.reset();
  metadata_.sample_times.reset();
}

}  // namespace collect::sinks
