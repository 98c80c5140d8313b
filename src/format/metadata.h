#pragma once

#include <collect/ids.h>
#include <linux/perf_event.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "format/bytes.h"

namespace collect::format {

struct EventDescription {
  std::string name;
  perf_event_attr attr{};
  /// Every id that the event's records may carry, with the CPU that it stands for.
  std::map<std::uint64_t, Cpu> ids{};
};

/// The members follow their leader among the events.
struct GroupDescription {
  std::string name;
  std::size_t leader = 0;
  std::size_t size = 0;
};

/// The tracefs files that a reader needs to decode tracepoint payloads.
struct TracingData {
  std::uint32_t page_size = 0;
  std::string header_page;
  std::string header_event;
  /// Format files by subsystem.
  std::map<std::string, std::vector<std::string>> formats;
  std::string printk_formats;
  std::uint8_t long_bytes = sizeof(long);
};

/// One moment on the wall clock and on the clock of the timestamps.
struct ClockReference {
  int clock = 0;
  std::uint64_t resolution_ns = 0;
  std::uint64_t wall_ns = 0;
  std::uint64_t clock_ns = 0;

  /// Nanoseconds since 1970, for a record's time.
  [[nodiscard]] std::uint64_t wall_time_of(std::uint64_t time) const {
    return wall_ns + time - clock_ns;
  }
};

struct BuildId {
  std::string bytes;
  bool kernel = false;
};
/// By the path that the maps give.
using BuildIds = std::map<std::string, BuildId>;

/// What only the text of `--header` tells of a file that has been read.
struct StoredHeader {
  /// Both are 0 for a stream.
  std::uint64_t data_offset = 0;
  std::uint64_t data_size = 0;
  /// When the file was last written, in seconds since 1970.
  std::int64_t modified = 0;
  /// Every feature that it has, by number. Only an `is_kept_feature` has its body here.
  std::map<unsigned, Buffer> features;
};

/// All that a perf.data holds besides its records.
struct Metadata {
  std::vector<EventDescription> events;
  std::vector<GroupDescription> groups;
  std::optional<TracingData> tracing;
  std::optional<ClockReference> clock;
  int compression_level = 0;
  /// Of the first and the last sample. It is only written: `stored` has those of a file.
  std::optional<std::pair<std::uint64_t, std::uint64_t>> sample_times;
  /// These three are only read: a writer learns its build ids at the end.
  BuildIds build_ids;
  bool in_directory = false;
  StoredHeader stored;

  std::string host_name;
  std::string kernel_release;
  std::string architecture;
  std::string cpu_model;
  std::string cpu_id;
  std::uint32_t cpus_available = 0;
  std::uint32_t cpus_online = 0;
  std::uint64_t memory_kib = 0;
  std::map<std::string, std::uint32_t> pmu_types;

  std::string writer_version;
  std::vector<std::string> command_line;
};

}  // namespace collect::format
