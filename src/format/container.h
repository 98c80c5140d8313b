#pragma once

#include "format/metadata.h"

// The two shapes of a perf.data. A recording is written as a stream, which can be read wherever it
// is cut. Appending a tail and replacing the first bytes then turns it into an ordinary file.
namespace collect::format {

inline constexpr std::uint64_t kMagic = 0x32454c4946524550;
inline constexpr std::uint64_t kStreamHeaderBytes = 16;
inline constexpr std::uint64_t kFileHeaderBytes = 104;
/// The most that a reader accepts of attrs, ids and features together.
inline constexpr std::uint64_t kMaxMetadataBytes = std::uint64_t{256} << 20;
/// Only a recording's end has this many FINISHED_ROUND records in a row.
inline constexpr unsigned kClosingRounds = 3;

/// All that comes before a stream's records. Its length is a multiple of 8.
Buffer encode_stream_preamble(const Metadata& metadata);

/// The records that say which CPU each id stands for.
Buffer encode_id_index(const Metadata& metadata);

/// One FINISHED_ROUND record.
Bytes round_marker();

/// Two markers release all before them, so an idle stream needs no more.
class PendingRoundMarkers {
 public:
  void add_records() { owed_ = 2; }
  /// Whether to mark the end of this round.
  bool take() { return owed_ != 0 && owed_-- != 0; }

 private:
  unsigned owed_ = 0;
};

struct FileEnds {
  /// Goes directly after the data.
  Buffer tail;
  /// Goes at offset 0, last of all.
  Buffer header;
};

FileEnds encode_file_ends(const Metadata& metadata, const BuildIds& build_ids,
                          std::uint64_t data_start, std::uint64_t data_end);

}  // namespace collect::format
