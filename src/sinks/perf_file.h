#pragma once

#include "capture/ledger.h"
#include "format/container.h"
#include "perfdata/appender.h"
#include "perfdata/build_id_list.h"
#include "perfdata/destination.h"

namespace collect::sinks {

/// One perf.data that is being written, and that perf can read at every moment.
///
/// When a write fails, the file is cut back to its last whole batch, the ledger learns what it does
/// not hold, and the call throws.
class PerfFile {
 public:
  /// Returns with the header written.
  PerfFile(perfdata::Destination& destination, perfdata::Appender& appender,
           const format::Metadata& metadata, capture::Ledger& ledger);
  PerfFile(const PerfFile&) = delete;
  PerfFile& operator=(const PerfFile&) = delete;
  ~PerfFile();

  void write(const capture::Batch& batch);
  /// Process records that came from no ring.
  void describe(format::Bytes records);
  void end_round();
  void idle();
  /// Turns the stream into an ordinary file, if it is in a file.
  void finish();

  /// What `write` and `describe` have been given.
  [[nodiscard]] std::uint64_t batch_bytes() const { return batch_bytes_; }
  [[nodiscard]] std::uint64_t description_bytes() const { return description_bytes_; }

 private:
  /// Some records that may not be on the disk yet, and where they end.
  struct Unwritten {
    std::uint64_t end;
    capture::RecordCount tally;
  };

  void append(format::Bytes records, std::span<const capture::RecordCount> tallies = {});
  void check();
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
  format::PendingRoundMarkers rounds_;
};

}  // namespace collect::sinks
