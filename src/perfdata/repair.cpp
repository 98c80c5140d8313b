#include "perfdata/repair.h"

#include <collect/error.h>

#include <algorithm>

#include "format/compression.h"
#include "format/container.h"
#include "os/files.h"
#include "os/text.h"
#include "perfdata/appender.h"
#include "perfdata/build_id_list.h"
#include "perfdata/destination.h"

namespace collect::perfdata {
namespace {

/// Writes records one after another, and compresses runs of samples unless the level is 0. The last
/// record must not be a sample, so that no frame stays open.
class RecordWriter {
 public:
  explicit RecordWriter(Appender& appender) : appender_(appender) {}

  void write(format::Bytes record, int level) {
    const bool compresses = level != 0 && format::header_of(record).type == PERF_RECORD_SAMPLE;
    if (compressor_ && (!compresses || compressor_->room().size() < record.size())) {
      appender_.append(format::Bytes(packed_).first(compressor_->seal(packed_)));
    }
    if (!compresses) return appender_.append(record);
    if (!compressor_) compressor_.emplace(std::min(level, format::Compressor::kMaxLevel));
    compressor_->add(record);
  }

 private:
  Appender& appender_;
  std::optional<format::Compressor> compressor_;
  format::Buffer packed_ = format::Buffer(format::Compressor::kMaxInputBytes);
};

void require_formats(const format::Metadata& metadata) {
  const auto is_tracepoint = [](const auto& event) {
    return event.attr.type == PERF_TYPE_TRACEPOINT;
  };
  if (metadata.tracing ||
      std::none_of(metadata.events.begin(), metadata.events.end(), is_tracepoint))
    return;
  throw Error(
      ErrorKind::damaged,
      "the formats of its tracepoints did not survive, and no viewer opens a file without them",
      "`collect script` still shows its samples, without their payloads");
}

}  // namespace

Repaired repair(Recording& input, const std::string& path, bool decompress) {
  if (!input.is_stream()) require_formats(input.metadata());
  Destination destination(path);
  if (destination.is_stream())
    throw UsageError("a finished file cannot go to a pipe or device",
                     "give `Output::path` a file's name");
  os::Notes unused;
  Appender appender(false, unused);
  appender.open(destination.fd(), false);
  appender.append(format::Buffer(format::kFileHeaderBytes));

  Repaired repaired;
  RecordWriter writer(appender);
  BuildIdList build_ids;
  const auto level = [&] { return decompress ? 0 : input.metadata().compression_level; };
  try {
    input.for_each_record([&](format::Bytes record) {
      if (format::header_of(record).type == PERF_RECORD_SAMPLE) ++repaired.samples;
      build_ids.add(record);
      writer.write(record, level());
    });
  } catch (const Error& damage) {
    if (input.metadata().events.empty()) throw;
    repaired.notes.push_back(std::string(damage.what()) + "; all before that is kept");
  }
  require_formats(input.metadata());
  // Also keeps the data from being empty, which readers take for an unfinished file.
  writer.write(format::round_marker(), 0);
  appender.flush();

  format::Metadata metadata = input.metadata();
  metadata.compression_level = level();
  format::BuildIds all_ids = metadata.build_ids;
  all_ids.merge(build_ids.build_ids());
  const auto ends =
      format::encode_file_ends(metadata, all_ids, format::kFileHeaderBytes, appender.written());
  errno = appender.error();
  if (errno == 0) errno = os::write_all(destination.fd(), ends.tail, appender.written());
  if (errno == 0) errno = os::write_all(destination.fd(), ends.header, 0);
  if (errno != 0)
    os::throw_errno("cannot write " + os::quote(path), "choose another place with `Output::path`");
  destination.publish();

  repaired.bytes = appender.written() + ends.tail.size();
  for (std::string& warning : input.warnings()) repaired.notes.push_back(std::move(warning));
  if (metadata.kernel_release.empty()) {
    repaired.notes.emplace_back(
        "the facts about the machine did not survive, and events are named after their attrs");
  }
  return repaired;
}

}  // namespace collect::perfdata
