#include "perfdata/recording_file.h"

#include <collect/error.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "event/names.h"
#include "format/container.h"
#include "format/decode_metadata.h"
#include "format/decoder.h"
#include "os/files.h"
#include "os/text.h"

namespace collect::perfdata {
namespace {

constexpr std::size_t kMostEvents = 65536;

os::Fd open_input(const std::string& path, bool any_owner, bool* is_directory = nullptr) {
  os::Fd fd = path == "-" ? os::Fd(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0))
                          : os::Fd::open(path, O_RDONLY);
  struct stat status {};
  if (!fd || ::fstat(fd.get(), &status) != 0) {
    os::throw_errno("cannot open " + os::quote(path),
                    errno == EACCES ? "run as the user that recorded it"
                                    : "name a recording with `read_recording(path)`");
  }
  if (::isatty(fd.get()) != 0)
    throw UsageError("a recording cannot be typed",
                     "name one with `read_recording(path)`, or pipe it in");
  if (!any_owner && path != "-" && status.st_uid != 0 && status.st_uid != ::geteuid()) {
    throw Error(ErrorKind::permission, os::quote(path) + " belongs to neither this user nor root",
                "add `Recording(any_owner)` to read it anyway");
  }
  if (is_directory != nullptr) *is_directory = S_ISDIR(status.st_mode);
  return fd;
}

}  // namespace

RecordingFile::RecordingFile(const std::string& path, bool any_owner)
    : name_(path == "-" ? "standard input" : os::quote(path)) {
  bool is_directory = false;
  os::Fd fd = open_input(path, any_owner, &is_directory);
  if (is_directory) fd = open_input(path + "/data", any_owner);
  header_ = read_file_header(fd, name_, metadata_);
  parts_.push_back({std::make_unique<RecordSource>(pool_, name_, std::move(fd), header_.data)});
  if (metadata_.in_directory && !is_directory) {
    throw Error(ErrorKind::damaged,
                name_ + " is only the header of a `perf record --threads` directory",
                "give `read_recording(path)` the directory");
  }
  for (int number = 0; is_directory; ++number) {
    const std::string part = fmt::format("{}/data.{}", path, number);
    if (::access(part.c_str(), F_OK) != 0) break;
    parts_.push_back({std::make_unique<RecordSource>(
        pool_, os::quote(part), open_input(part, any_owner), RecordSource::Extent{})});
  }
  schema_.update();
}

format::Bytes RecordingFile::next(Part& part) {
  RecordSource& source = *part.source;
  for (;;) {
    const format::Bytes record = source.next();
    if (record.empty()) return record;
    const std::uint32_t type = format::header_of(record).type;
    trailing_rounds_ = type == format::kFinishedRound ? trailing_rounds_ + 1 : 0;
    if (type < format::kHeaderAttr) return record;

    format::Decoder body(record.subspan(format::kHeaderBytes));
    if (type == format::kAuxTrace) {
      source.take_payload(body.u64(), nullptr);
      continue;
    }
    if (type != format::kHeaderTracingData && !format::is_metadata_record(type)) return record;
    const std::uint64_t payload =
        type == format::kHeaderTracingData ? format::round_up(body.u32(), 8) : 0;
    metadata_bytes_ += record.size() + payload;
    if (metadata_bytes_ > format::kMaxMetadataBytes || metadata_.events.size() >= kMostEvents) {
      source.fail("its description has an impossible size");
    }
    if (consumer_ != nullptr && !metadata_changed_) consumer_->pause();
    if (type == format::kHeaderTracingData) {
      format::Buffer tracing;
      source.take_payload(payload, &tracing);
      if (tracing.size() == payload &&
          !format::decode_feature(format::Feature::tracing_data, tracing, metadata_)) {
        source.fail("the tracepoint formats are damaged");
      }
    } else if (!format::decode_metadata_record(record, metadata_)) {
      source.fail("a record that describes the recording is damaged");
    }
    schema_.update();
    metadata_changed_ = true;
  }
}

void RecordingFile::name_events() {
  for (format::EventDescription& event : metadata_.events) {
    if (event.name.empty()) event.name = event::name_of(event.attr, metadata_.tracing);
  }
}

Progress RecordingFile::progress() const {
  Progress sum;
  for (const Part& part : parts_) {
    sum.done += part.source->offset();
    sum.size += part.source->size();
  }
  return sum;
}

bool RecordingFile::take_turn(auto&& visit) {
  // A directory's first part describes what was running, and its time stays 0 until it ends.
  constexpr int kRecordsPerTurn = 1024;
  Part& part = *std::min_element(parts_.begin(), parts_.end(), [](const Part& a, const Part& b) {
    return std::pair(a.ended, a.newest_time) < std::pair(b.ended, b.newest_time);
  });
  if (part.ended) {
    if (metadata_.events.empty())
      throw Error(ErrorKind::damaged, name_ + " ends before it has described any event");
    name_events();
    return false;
  }
  for (int turn = 0; turn < kRecordsPerTurn; ++turn) {
    const format::Bytes record = next(part);
    part.ended = record.empty();
    if (part.ended) break;
    std::uint64_t time = 0;
    if (format::header_of(record).type < format::kHeaderAttr) {
      const std::size_t event = schema_.event_of(record);
      if (event == format::Schema::kUnknown) {
        ++undeclared_records_;
        continue;
      }
      time = schema_.time_of(record, event);
      part.newest_time = std::max(part.newest_time, time);
    }
    visit(record, time, *part.source);
  }
  return true;
}

bool RecordingFile::read_more(const std::function<void(format::Bytes)>& visit) {
  try {
    return take_turn([&](format::Bytes record, std::uint64_t, RecordSource&) { visit(record); });
  } catch (const Error&) {
    name_events();
    throw;
  }
}

void RecordingFile::announce_metadata() {
  metadata_changed_ = false;
  name_events();
  consumer_->begin(metadata_, schema_);
}

void RecordingFile::start_sorting(stream::Consumer& consumer, std::size_t cap_bytes) {
  consumer_ = &consumer;
  const auto deliver = [this](format::Bytes record) {
    is_consuming_ = true;
    if (metadata_changed_) announce_metadata();
    consumer_->take(record);
    is_consuming_ = false;
  };
  stream_.emplace(pool_, deliver, cap_bytes);
  if (is_stream()) parts_[0].source->before_read = [this] { consumer_->pause(); };
}

bool RecordingFile::sort_more() {
  stream::OrderedStream& stream = stream_.value();
  const auto sort = [&](format::Bytes record, std::uint64_t time, RecordSource& source) {
    const std::uint32_t type = format::header_of(record).type;
    if (keeps_file_order_) [[unlikely]] {
      if (type < format::kHeaderAttr || (type == format::kFinishedRound && !metadata_changed_))
        stream.push(0, record, source.storage());
      return;
    }
    if (type < format::kHeaderAttr) {
      stream.push(placement_.sort_time(record, time, stream.delivered_time()), record,
                  source.storage());
    }
    // One part's rounds say nothing about the other parts.
    if (type == format::kFinishedRound && parts_.size() == 1) stream.end_round();
  };
  try {
    if (take_turn(sort)) return true;
  } catch (const Error&) {
    if (!is_consuming_ && !metadata_.events.empty()) finish_sorting();
    throw;
  }
  finish_sorting();
  return false;
}

void RecordingFile::finish_sorting() {
  stream_.value().flush();
  if (metadata_changed_) announce_metadata();
  consumer_->end();
}

stream::OrderedStream::Statistics RecordingFile::statistics() const {
  return stream_.value().statistics();
}

Condition RecordingFile::condition() const {
  const bool has_its_end = is_stream() ? trailing_rounds_ >= format::kClosingRounds ||
                                             !metadata_.writer_version.starts_with("collect ")
                                       : header_.finished;
  Condition found{.finished = has_its_end, .warnings = header_.warnings};
  for (const Part& part : parts_) {
    found.was_compressed |= part.source->was_compressed();
    if (part.source->warning().empty()) continue;
    found.finished = false;
    found.warnings.push_back(part.source->warning());
  }
  if (found.warnings.empty() && !found.finished)
    found.warnings.push_back(name_ +
                             " is unfinished: its recorder was killed, or is still running");
  if (undeclared_records_ != 0) {
    found.warnings.push_back(fmt::format("{}: {} records of undeclared events were skipped", name_,
                                         undeclared_records_));
  }
  return found;
}

}  // namespace collect::perfdata
