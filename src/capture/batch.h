#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "format/bytes.h"

namespace collect::capture {

/// How many records of one stable id a batch holds.
struct Tally {
  std::uint64_t id;
  std::uint64_t count;
};

/// Whole records on their way from a reader to the sink.
struct Batch {
  /// Process records travel apart: they are never compressed, and are the last to be dropped.
  enum class Kind { samples, process_records };

  Kind kind = Kind::samples;
  std::span<std::byte> storage;
  std::size_t used = 0;
  std::vector<Tally> tallies;

  [[nodiscard]] format::Bytes records() const { return storage.first(used); }
  [[nodiscard]] std::span<std::byte> room() const { return storage.subspan(used); }
};

}  // namespace collect::capture
