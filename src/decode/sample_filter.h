#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "decode/event_switch.h"
#include "format/record.h"
#include "os/cpus.h"

namespace collect::decode {

using NameSet = std::set<std::string, std::less<>>;

/// Which samples and switches to look at. An empty member allows all.
struct SampleFilter {
  std::set<Pid> processes;
  std::set<Tid> threads;
  os::CpuSet cpus;
  /// First and last nanosecond.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> times;
  /// The processes that read our output. Their system calls and io_uring events are left out.
  std::set<Pid> output_readers;
  /// Threads' names, at the time of the sample.
  NameSet comms;
  /// It sees only the samples that pass the other members.
  SwitchEvents switch_events;

  [[nodiscard]] bool allows_all() const {
    return processes.empty() && threads.empty() && cpus.empty() && times.empty() &&
           output_readers.empty() && comms.empty() && switch_events.empty();
  }
  /// By the members before `output_readers`. Only `RecordDecoder` applies the others.
  [[nodiscard]] bool allows(const format::Stamp& stamp) const {
    const auto has = [](const auto& set, auto value) { return set.empty() || set.contains(value); };
    return has(processes, stamp.pid) && has(threads, stamp.tid) && has(cpus, stamp.cpu) &&
           allows_time(stamp.time);
  }
  [[nodiscard]] bool allows_time(std::uint64_t time) const {
    const auto covers = [time](const auto& range) {
      return time >= range.first && time <= range.second;
    };
    return times.empty() || std::any_of(times.begin(), times.end(), covers);
  }
};

}  // namespace collect::decode
