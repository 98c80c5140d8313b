#include "sinks/perf_file.h"

#include <utility>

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
  flush();
}

PerfFile::~PerfFile() { appender_.abandon(); }

void PerfFile::write(capture::Batch& batch) {
  batch_bytes_ += batch.used;
  sample_times_.merge(batch.sample_times);
  if (batch.kind == capture::Batch::Kind::process_records && !destination_.is_stream()) {
    build_ids_.add(batch.records());
  }
  append(batch.records(), batch.receipts);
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
  settle();
}

void PerfFile::flush() {
  appender_.flush();
  settle();
}

void PerfFile::finish() {
  // With these, perf delivers every sample even if we are killed between the two writes below.
  for (unsigned i = 0; i < format::kClosingRounds; ++i) append(format::round_marker());
  flush();
  if (destination_.is_stream()) return;
  const auto ends =
      format::encode_file_ends(metadata_, build_ids_.build_ids(), data_start_, whole_end_);
  int error = os::write_all(destination_.fd(), ends.tail, whole_end_);
  // Network file systems report a failed write when a descriptor is closed.
  if (error == 0 && ::close(::dup(destination_.fd())) != 0 && errno != EBADF) error = errno;
  if (error == 0) error = os::write_all(destination_.fd(), ends.header, 0);
  if (error != 0) fail(error);
  ledger_.add_output_bytes(ends.tail.size());
}

void PerfFile::append(format::Bytes records, std::span<capture::Receipt> receipts) {
  const std::uint64_t end = appender_.appended() + records.size();
  for (capture::Receipt& receipt : receipts) unwritten_.push_back({end, std::move(receipt)});
  if (receipts.empty()) unwritten_.push_back({end, {}});
  appender_.append(records);
  settle();
}

void PerfFile::settle() {
  auto next = unwritten_.begin();
  for (; next != unwritten_.end() && next->end <= appender_.written(); ++next) {
    next->receipt.commit();
    ledger_.add_output_bytes(next->end - std::exchange(whole_end_, next->end));
  }
  unwritten_.erase(unwritten_.begin(), next);
  if (appender_.error() != 0) fail(appender_.error());
}

void PerfFile::fail(int error) {
  failed_ = true;
  for (Unwritten& part : unwritten_) part.receipt.drop(capture::DropReason::output_failed);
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
