#pragma once

#include <map>

#include "export/text/text_out.h"
#include "format/metadata.h"
#include "format/schema.h"

namespace collect::text {

/// Counts a file's records by type, and each event's samples and losses, for `report --stats`.
class RecordStats {
 public:
  /// A stream's metadata may gain events while its records are added.
  explicit RecordStats(const format::Metadata& metadata)
      : metadata_(metadata), schema_(metadata.events) {}

  void add(format::Bytes record);
  /// In perf's layout.
  void print(TextOut& out) const;

 private:
  struct EventStats {
    std::uint64_t samples = 0;
    /// The sum of the counts in its PERF_RECORD_LOST_SAMPLES.
    std::uint64_t lost = 0;
  };

  const format::Metadata& metadata_;
  format::Schema schema_;
  /// How many the schema knows.
  std::size_t events_ = 0;
  std::uint64_t records_ = 0;
  std::map<std::uint32_t, std::uint64_t> by_type_;
  std::map<std::size_t, EventStats> by_event_;
};

}  // namespace collect::text
