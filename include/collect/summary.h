#pragma once

#include <collect/error.h>
#include <collect/ids.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace collect {

/// What became of the records that the kernel generated: each is counted here once.
struct Counts {
  std::uint64_t recorded = 0;
  /// The ring was full: its reader fell behind.
  std::uint64_t lost_in_ring = 0;
  /// The buffer was full: the output fell behind.
  std::uint64_t lost_in_buffer = 0;
  /// The output had failed.
  std::uint64_t lost_in_output = 0;
  /// How often the kernel paused the event for firing too fast. It generates nothing meanwhile.
  std::uint64_t throttles = 0;
  /// Left out on purpose: samples of a toggled event that was off, and of a trigger during a pause.
  std::uint64_t switched_off = 0;
  /// Periods of cpu-clock or task-clock that passed while the kernel's timer was late, as on a busy
  /// virtual machine. They never were samples, so they are not part of `lost()`.
  std::uint64_t missed_periods = 0;

  [[nodiscard]] std::uint64_t lost() const {
    return lost_in_ring + lost_in_buffer + lost_in_output;
  }

  Counts& operator+=(const Counts& other) {
    recorded += other.recorded;
    lost_in_ring += other.lost_in_ring;
    lost_in_buffer += other.lost_in_buffer;
    lost_in_output += other.lost_in_output;
    throttles += other.throttles;
    switched_off += other.switched_off;
    missed_periods += other.missed_periods;
    return *this;
  }
};

/// How an event's samples got from the kernel into its ring.
enum class CapturePath {
  /// The kernel wrote one perf sample for each hit.
  perf,
  /// A BPF program gathered the hits, and the reader expanded them into the same samples.
  bpf,
};

struct EventSummary {
  std::string name;
  Counts samples{};
  std::map<Cpu, Counts> by_cpu{};
  /// Hits by the collector's own threads were left out.
  bool excludes_collector = false;
  /// For a toggled event: how often it was switched on.
  std::optional<std::uint64_t> windows{};
  CapturePath capture = CapturePath::perf;
  /// Why it took that path, as a phrase.
  std::string capture_reason{};
};

enum class StopReason {
  requested,
  signal,
  command_exited,
  targets_exited,
  duration,
  max_size,
  output_closed,
  error,
};

/// How the collector's threads were scheduled, from the best protection against loss to none.
enum class Scheduling { realtime, high_priority, short_slice, normal };

/// How a run was set up on this machine.
struct Setup {
  Scheduling scheduling = Scheduling::normal;
  unsigned readers = 0;
  std::uint64_t ring_bytes = 0;
  std::uint64_t buffer_bytes = 0;
  bool io_uring = false;
  bool direct_io = false;
  bool registered_buffers = false;
};

/// A run's totals so far.
struct Progress {
  std::chrono::nanoseconds elapsed{0};
  Counts samples;
  std::uint64_t bytes = 0;
  /// A trigger may have been lost, so toggled events may have been on or off at the wrong times.
  bool toggles_uncertain = false;
  /// Rises whenever a reader, the writer or the output gets anything done, however little. A run
  /// that is stopping is stalled only while this stands still.
  std::uint64_t activity = 0;
};

/// A file that a flight recorder wrote before the end of its run.
struct Dump {
  std::string path;
  /// What caused it, as a phrase.
  std::string trigger;
};

struct Summary {
  StopReason stop_reason = StopReason::requested;
  /// Set when the reason is `error`.
  std::optional<Error> error;
  Progress total;
  std::vector<EventSummary> events;
  /// COMM, MMAP, FORK, EXIT and the other records that are not samples.
  Counts process_records;
  /// The files that the run leaves, oldest first. A stream leaves none.
  std::vector<std::string> files;
  Setup setup;
  /// Messages that tell how the run differed from the request.
  std::vector<std::string> notes;
  /// If false, the kernel counted `lost_in_ring` for another reason, and a larger ring is no help.
  bool rings_were_full = false;
  /// Records that the kernel wrote wrongly, and that no event could be found for.
  std::uint64_t malformed_records = 0;
  /// The size of `files` together. Unlike `total.bytes`, it leaves out files that were deleted.
  std::uint64_t file_bytes = 0;
  /// The newest 1,000, oldest first. `Rotation::max_files` may since have deleted some.
  std::vector<Dump> dumps{};
};

}  // namespace collect
