#pragma once

#include "capture/ledger.h"
#include "format/container.h"
#include "perfdata/appender.h"
#include "perfdata/build_id_list.h"
#include "perfdata/destination.h"

namespace collect::sinks {

/// One perf.data that is being written, and that perf can read at every moment. Only the writer's
/// thread uses it.
///
/// It keeps each batch's receipts until the appender has written the whole batch, and commits them
/// then. When a write fails, the file is cut back to its last whole batch, the other receipts are
/// dropped, and the call throws.
class PerfFile {
 public:
  /// Returns with the header written.
  PerfFile(perfdata::Destination& destination, perfdata::Appender& appender,
           const format::Metadata& metadata, capture::Ledger& ledger);
  PerfFile(const PerfFile&) = delete;
  PerfFile& operator=(const PerfFile&) = delete;
  ~PerfFile();

  /// Takes the batch's receipts.
  void write(capture::Batch& batch);
  /// Process records that came from no ring.
  void describe(format::Bytes records);
  void end_round();
  void idle();
  /// Returns once all that it was given is written.
  void flush();
  /// Ends the stream. In a regular file, it then adds the tail and header of an ordinary perf.data.
  void finish();

  [[nodiscard]] bool has_failed() const { return failed_; }
  /// What `write` and `describe` have been given.
  [[nodiscard]] std::uint64_t batch_bytes() const { return batch_bytes_; }
  [[nodiscard]] std::uint64_t description_bytes() const { return description_bytes_; }
  [[nodiscard]] capture::SampleTimeRange sample_times() const { return sample_times_; }

 private:
  /// Records that the appender has been given, but may not have written yet.
  struct Unwritten {
    /// The file offset at which their batch ends.
    std::uint64_t end;
    capture::Receipt receipt;
  };

  void append(format::Bytes records, std::span<capture::Receipt> receipts = {});
  /// Commits the batches that have been written, and throws if a write has failed.
  void settle();
  [[noreturn]] void fail(int error);

  perfdata::Destination& destination_;
  perfdata::Appender& appender_;
  const format::Metadata& metadata_;
  capture::Ledger& ledger_;
  perfdata::BuildIdList build_ids_;
  std::vector<Unwritten> unwritten_;
  std::uint64_t data_start_ = 0;
  /// The end of the last whole batch that is known to be written.
  std::uint64_t whole_end_ = 0;
  std::uint64_t batch_bytes_ = 0;
  std::uint64_t description_bytes_ = 0;
  capture::SampleTimeRange sample_times_;
  bool failed_ = false;
  format::PendingRoundMarkers rounds_;
};

}  // namespace collect::sinks
