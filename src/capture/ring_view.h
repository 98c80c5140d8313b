#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <span>

#include <optional>

#include "format/bytes.h"

namespace collect::capture {

/// The consumer's side of a perf ring, over memory that it does not own. Positions only grow (or,
/// in a backward ring, shrink), and are taken modulo the size, which is a power of two.
class RingView {
 public:
  RingView(perf_event_mmap_page& control, format::Bytes data) : control_(&control), data_(data) {}

  [[nodiscard]] std::size_t size() const { return data_.size(); }
  [[nodiscard]] std::uint64_t head() const;
  [[nodiscard]] std::uint64_t tail() const;
  /// Lets the kernel write over the bytes before `tail`.
  void release(std::uint64_t tail);

  /// Nothing unless the record at `position` has a possible size and ends at or before `head`.
  [[nodiscard]] std::optional<std::size_t> record_size(std::uint64_t position,
                                                       std::uint64_t head) const;
  void copy(std::uint64_t position, std::span<std::byte> to) const;

  /// For a paused backward ring: the whole records written since its head was at `since`, oldest
  /// first. Moves `since` to the present head.
  [[nodiscard]] format::Buffer newest_records(std::uint64_t& since) const;

 private:
  perf_event_mmap_page* control_;
  format::Bytes data_;
};

}  // namespace collect::capture
