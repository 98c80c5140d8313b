#include "export/text/report_stats.h"

#include <fmt/core.h>

#include "analysis/profile/tally.h"
#include "os/text.h"

namespace collect::text {
namespace {

/// Without PERF_RECORD_.
std::string record_type_name(std::uint32_t type) {
  constexpr std::uint32_t kFirstFileType = 64;
  constexpr std::string_view kKernelTypes =
      ",MMAP,LOST,COMM,EXIT,THROTTLE,UNTHROTTLE,FORK,READ,SAMPLE,MMAP2,AUX,ITRACE_START,"
      "LOST_SAMPLES,SWITCH,SWITCH_CPU_WIDE,NAMESPACES,KSYMBOL,BPF_EVENT,CGROUP,TEXT_POKE,"
      "AUX_OUTPUT_HW_ID,CALLCHAIN_DEFERRED";
  constexpr std::string_view kFileTypes =
      "ATTR,EVENT_TYPE,TRACING_DATA,BUILD_ID,FINISHED_ROUND,ID_INDEX,AUXTRACE_INFO,AUXTRACE,"
      "AUXTRACE_ERROR,THREAD_MAP,CPU_MAP,STAT_CONFIG,STAT,STAT_ROUND,EVENT_UPDATE,TIME_CONV,"
      "FEATURE,COMPRESSED,FINISHED_INIT";
  const auto names = os::split(type < kFirstFileType ? kKernelTypes : kFileTypes, ',');
  const std::uint32_t index = type < kFirstFileType ? type : type - kFirstFileType;
  return type != 0 && index < names.size() ? std::string(names[index])
                                           : fmt::format("TYPE_{}", type);
}

}  // namespace

void RecordStats::add(format::Bytes record) {
  const std::uint32_t type = format::header_of(record).type;
  ++records_;
  ++by_type_[type];
  const bool is_loss =
      type == PERF_RECORD_LOST_SAMPLES && record.size() >= format::kHeaderBytes + 8;
  if (type != PERF_RECORD_SAMPLE && !is_loss) return;
  if (std::exchange(events_, metadata_.events.size()) != metadata_.events.size()) schema_.update();
  EventStats& stats = by_event_[schema_.event_of(record)];
  if (is_loss) {
    stats.lost += format::load<std::uint64_t>(&record[format::kHeaderBytes]);
  } else {
    ++stats.samples;
  }
}

void RecordStats::print(TextOut& out) const {
  const auto count = [&out](const std::string& name, std::uint64_t records) -> TextOut& {
    return (out.padded(name, 16) << " events: ").number(records, 10);
  };
  (out << "\nAggregated stats:").end_row();
  count("TOTAL", records_).end_row();
  for (const auto& [type, records] : by_type_) {
    (count(record_type_name(type), records)
     << fmt::format("  ({:4.1f}%)", analysis::percent(records, records_)))
        .end_row();
  }
  for (const auto& [event, stats] : by_event_) {
    if (event == format::Schema::kUnknown) continue;
    (out.outside(metadata_.events[event].name) << " stats:").end_row();
    if (stats.samples != 0) count("SAMPLE", stats.samples).end_row();
    if (stats.lost != 0) count("LOST_SAMPLES", stats.lost).end_row();
  }
}

}  // namespace collect::text
