#pragma once

#include <array>
#include <unordered_map>

#include "format/metadata.h"
#include "format/record.h"

namespace collect::format {

/// A sample's fields, or those of another record's trailer. What its event lacks keeps its default.
struct Sample {
  /// Not an aggregate, which GCC would clear with an instruction that is slow for so few bytes.
  Sample() noexcept {}

  Stamp stamp{Pid{-1}, Tid{-1}, 0, Cpu::any, 0};
  std::uint64_t ip = 0;
  std::uint64_t address = 0;
  std::uint64_t period = 0;
  /// The id of its cgroup.
  std::uint64_t cgroup = 0;
  /// As `ReadLayout` describes them.
  Bytes counts;
  /// 64-bit addresses, among which PERF_CONTEXT_* markers say whose they are.
  Bytes callchain;
  Bytes raw;
  bool in_kernel = false;
  /// From the record's header.
  std::uint16_t misc = 0;
  /// How much of the record follows the call chain, which marks that place even if it is empty.
  std::uint16_t bytes_after_chain = 0;
};

/// Knows which event each record of any perf.data belongs to, and so how to read it. Its lookups
/// fill a cache, so each thread needs a schema of its own.
class Schema {
 public:
  static constexpr std::size_t kUnknown = SIZE_MAX;

  /// Events may be added to `events` later; call `update` then.
  explicit Schema(const std::vector<EventDescription>& events) : events_(events) { update(); }
  void update();

  /// For a kernel record: the index of its event, or `kUnknown`.
  [[nodiscard]] std::size_t event_of(Bytes record) const;
  [[nodiscard]] std::size_t event_with(std::uint64_t id) const;
  /// 0 if it has none.
  [[nodiscard]] std::uint64_t time_of(Bytes record, std::size_t event) const;
  /// False if the record is too short for its event.
  bool decode(Bytes record, std::size_t event, Sample& sample) const;

 private:
  const std::vector<EventDescription>& events_;
  std::size_t indexed_ = 0;
  std::unordered_map<std::uint64_t, std::size_t> by_id_;
  mutable std::array<std::pair<std::uint64_t, std::size_t>, 64> recent_{};
};

}  // namespace collect::format
