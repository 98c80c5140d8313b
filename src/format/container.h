#pragma once

#include "format/metadata.h"
#include "format/rounds.h"

// The two shapes of a perf.data. A recording is written as a stream, which can be read wherever it
// is cut. Appending a tail and replacing the first bytes then turns it into an ordinary file.
namespace collect::format {

inline constexpr std::uint64_t kMagic = 0x32454c4946524550;
inline constexpr std::uint64_t kStreamHeaderBytes = 16;
inline constexpr std::uint64_t kFileHeaderBytes = 104;
/// The most that a reader accepts of attrs, ids and features together.
inline constexpr std::uint64_t kMaxMetadataBytes = std::uint64_t{256} << 20;

/// A stream's header, attrs, features and tracing data. Its length is a multiple of 8.
Buffer encode_stream_preamble(const Metadata& metadata);

/// The records that say which CPU each id stands for.
Buffer encode_id_index(const Metadata& metadata);

struct FileEnds {
  /// Goes directly after the data.
  Buffer tail;
  /// Goes at offset 0, last of all.
  Buffer header;
};

FileEnds encode_file_ends(const Metadata& metadata, const BuildIds& build_ids,
                          std::uint64_t data_start, std::uint64_t data_end);

}  // namespace collect::format
