#pragma once

#include <array>
#include <string_view>

#include "decode/sample_filter.h"
#include "format/metadata.h"
#include "symbols/options.h"

namespace collect::text {

/// Bits for the columns of `perf script -F`.
enum Field : unsigned {
  kComm = 1U << 0,
  kPid = 1U << 1,
  kTid = 1U << 2,
  kCpu = 1U << 3,
  kTime = 1U << 4,
  kPeriod = 1U << 5,
  kEvent = 1U << 6,
  kTrace = 1U << 7,
  kAddr = 1U << 8,
  kIp = 1U << 9,
  kSym = 1U << 10,
  kSymoff = 1U << 11,
  kDso = 1U << 12,
  kSrcline = 1U << 13,
  kDsoff = 1U << 14,
  kMisc = 1U << 15,
  kTod = 1U << 16,
  kDataSrc = 1U << 17,
  kWeight = 1U << 18,
  kInsLat = 1U << 19,
  kCgroup = 1U << 20,
  kIregs = 1U << 21,
  kUregs = 1U << 22,
  kBrstack = 1U << 23,
  kBrstacksym = 1U << 24,
  kPhysAddr = 1U << 25,
  kDataPageSize = 1U << 26,
  kCodePageSize = 1U << 27,
};
/// The fields from `kDataSrc` on, which few rows have.
inline constexpr unsigned kDetails = (kCodePageSize << 1) - kDataSrc;

/// How samples are to be printed.
class Style {
 public:
  /// Applies one `-F`: "[KIND:]a,b" to choose fields, or "+a,-b" to change the usual ones.
  void choose_fields(std::string_view typed);
  /// Throws UsageError if a field was asked for that the event's samples lack.
  [[nodiscard]] unsigned fields_for(const format::EventDescription& event) const;
  [[nodiscard]] bool asks_for(unsigned field) const;

  /// What a row's time is counted from.
  enum class TimeBase { clock, first_row, previous_row };

  TimeBase time_base = TimeBase::clock;
  bool nanoseconds = false;
  /// The narrow columns of `perf script -L`.
  bool latency_layout = false;
  /// A call graph ends at the first of these functions.
  decode::NameSet last_functions;
  bool hide_call_graph = false;
  bool json = false;
  bool full_source_paths = false;
  /// Loss is printed among the samples.
  bool show_loss = false;
  /// The output is emptied once there are records to print, so a failed start leaves it as it was.
  bool replaces_file = false;
  symbols::SymbolOptions symbols;

 private:
  struct Choice {
    bool replaces = false;
    unsigned added = 0;
    unsigned removed = 0;
  };
  /// By PERF_TYPE_*, and last for the events of other PMUs.
  std::array<Choice, PERF_TYPE_MAX + 1> choices_{};
};

}  // namespace collect::text
