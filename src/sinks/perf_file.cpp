#include "sinks/perf_file.h"

#include <algorithm>

#include "os/files.h"
#include "os/output_closed.h"
#include "os/text.h"

namespace collect::sinks {
namespace {

std::string fix_for(int error) {
  switch (error) {
    case ENOSPC:
    case EDQUOT:
      return "free some space, or use `Output::compression_level`, `Options::max_bytes` or another "
             "place with `Output::path`";
    case EFBIG: return "raise `ulimit -f`, or split the recording with `Rotation::bytes`";
    default: return "check the device (`dmesg`), or choose another place with `Output::path`";
  }
}

}  // namespace

PerfFile::PerfFile(perfdata::Destination& destination, perfdata::Appender& appender,
                   const format::Metadata& metadata, capture::Ledger& ledger)
    : destination_(destination), appender_(appender), metadata_(metadata), ledger_(ledger) {
  appender_.open(destination_.fd(), destination_.is_stream());
  append(format::encode_stream_preamble(metadata_));
  data_start_ = appender_.appended();
  append(format::encode_id_index(metadata_));
  appender_.flush();
  check();
}

PerfFile::~PerfFile() { appender_.abandon(); }

void PerfFile::write(const capture::Batch& batch) {
  batch_bytes_ += batch.used;
  if (batch.kind == capture::Batch::Kind::process_records && !destination_.is_stream()) {
    build_ids_.add(batch.records());
  }
  append(batch.records(), batch.tallies);
  rounds_.add_records();
}

void PerfFile::describe(format::Bytes records) {
  description_bytes_ += records.size();
  build_ids_.add(records);
  append(records);
}

void PerfFile::end_round() {
  if (rounds_.take()) append(format::round_marker());
}

void PerfFile::idle() {
  appender_.idle();
  check();
}

void PerfFile::finish() {
  // With these, perf delivers every sample even if we are killed between the two writes below.
  for (unsigned i = 0; i < format::kClosingRounds; ++i) append(format::round_marker());
  appender_.flush();
  check();
  if (destination_.is_stream()) return;
  const auto ends =
      format::encode_file_ends(metadata_, build_ids_.build_ids(), data_start_, whole_end_);
  int error = os::write_all(destination_.fd(), ends.tail, whole_end_);
  // Network file systems report a failed write when a descriptor is closed.
  if (error == 0 && ::close(::dup(destination_.fd())) != 0 && errno != EBADF) error = errno;
  if (error == 0) error = os::write_all(destination_.fd(), ends.header, 0);
  if (error != 0) fail(error);
  ledger_.output_bytes() += ends.tail.size();
}

void PerfFile::append(format::Bytes records, std::span<const capture::RecordCount> tallies) {
  const std::uint64_t end = appender_.appended() + records.size();
  for (const capture::RecordCount& tally : tallies) unwritten_.push_back({end, tally});
  if (tallies.empty()) unwritten_.push_back({end, {0, 0}});
  ledger_.output_bytes() += records.size();
  appender_.append(records);
  check();
}

void PerfFile::check() {
  const auto first = std::find_if(unwritten_.begin(), unwritten_.end(), [&](const Unwritten& part) {
    return part.end > appender_.written();
  });
  if (first != unwritten_.begin()) whole_end_ = std::prev(first)->end;
  unwritten_.erase(unwritten_.begin(), first);
  if (appender_.error() != 0) fail(appender_.error());
}

void PerfFile::fail(int error) {
  for (const Unwritten& part : unwritten_) {
    if (part.tally.count != 0) ledger_.unrecord(part.tally);
  }
  if (!unwritten_.empty()) ledger_.output_bytes() -= unwritten_.back().end - whole_end_;
  if (error == EPIPE || error == ECONNRESET) throw os::OutputClosed();
  if (!destination_.is_stream()) {
    [[maybe_unused]] const int ignored =
        ::ftruncate(destination_.fd(), static_cast<off_t>(whole_end_));
  }
  throw Error(os::kind_of(error),
              "cannot write " + os::quote(destination_.path()) + ": " + os::error_text(error),
              fix_for(error), error);
}

}  // namespace collect::sinks
