#pragma once

#include <collect/ids.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace collect {

/// One or more events in perf's syntax, as given to one `-e`.
struct EventRequest {
  std::string text;
  /// A tracefs filter for the tracepoints that the last item of `text` names.
  std::string filter{};
  /// Leaves out the collector's own hits of those tracepoints.
  bool exclude_collector = false;
};

struct CallGraph {
  enum class Mode { none, frame_pointer, dwarf, lbr };
  Mode mode = Mode::none;
  /// How much user stack each sample copies in `dwarf` mode.
  std::uint32_t stack_bytes = 8192;
  /// The deepest chain; 0 leaves it to the kernel.
  std::uint16_t max_frames = 0;
};

/// How tracepoints of system calls, scheduling and interrupts are captured. The file is the same
/// either way, but BPF costs the traced programs several times less.
enum class Capture {
  /// BPF for those events on whole CPUs, where it is available; perf samples for all the rest.
  automatic,
  /// BPF for every event and any target. What it cannot serve is an error.
  bpf,
  perf,
};

/// When to sample and what a sample holds. An event's own terms override these.
struct Sampling {
  /// With neither, tracepoints, probes and breakpoints record every hit and the rest run at 4 kHz.
  std::optional<std::uint64_t> frequency_hz;
  std::optional<std::uint64_t> period;
  CallGraph call_graph;
  /// PERF_SAMPLE_BRANCH_* bits; 0 records no branches.
  std::uint64_t branch_filter = 0;
  /// A `clockid_t` for timestamps, instead of CLOCK_MONOTONIC.
  std::optional<int> clock;
  /// Whether samples hold their period; by default only where it can vary.
  std::optional<bool> with_period;
  bool with_data_address = false;
  bool with_cpu = false;
  bool with_raw = false;
  bool with_weight = false;
  bool user_only = false;
  bool kernel_only = false;
  bool context_switches = false;
  bool namespaces = false;
  bool bpf_symbols = true;
  Capture capture = Capture::automatic;
  /// Each sample says which cgroup it is from. It needs Linux 5.7.
  bool all_cgroups = false;
  /// Call graphs keep only their frames in user space, or only those in the kernel.
  bool user_frames_only = false;
  bool kernel_frames_only = false;
  /// Each is a mask of the PERF_REG_* numbers in <asm/perf_regs.h>: registers as they were at the
  /// interrupt, and as they were in user space. A call graph adds those that it needs.
  std::uint64_t interrupt_registers = 0;
  std::uint64_t user_registers = 0;
  bool with_physical_address = false;
  /// The sizes of the pages of the data address and of the instruction. They need Linux 5.11.
  bool with_data_page_size = false;
  bool with_code_page_size = false;
  bool with_transaction = false;
  /// The counts of events with `:S` come with their enabled and running times.
  bool with_running_time = false;
  /// Each thread or child that a task target starts leaves its counts in the file when it exits.
  bool thread_counts = false;
  /// The events take no samples, which leaves process records and `thread_counts`.
  bool no_samples = false;
  /// A frequency above the kernel's limit is an error at the start, instead of being lowered.
  bool strict_frequency = false;
  /// All of `Options::events` make one group, which the first one leads.
  bool one_group = false;
};

/// What to record: tasks if any are named, or else everything that runs on `cpus`.
struct Target {
  std::vector<Pid> processes;
  /// Single threads, without the tasks that they start.
  std::vector<Tid> threads;
  /// All processes of this user that exist at the start.
  std::optional<unsigned> user;
  /// A child that waits to call exec. Recording begins at that exec.
  std::optional<Pid> launched;
  /// Empty means all CPUs. Not for task targets.
  std::set<Cpu> cpus;
  /// A cgroup for each event in turn, "" for none; a single name serves all. Not for task targets.
  std::vector<std::string> cgroups;
  /// Follows the threads and children that task targets start.
  bool inherit = true;
  /// One ring for each thread instead of each CPU, which rules out `inherit`.
  bool per_thread = false;
};

/// Starts a new file on `Collector::snapshot()`, and at these limits where they are not 0.
struct Rotation {
  std::uint64_t bytes = 0;
  std::chrono::milliseconds interval{0};
  /// Older files of this run are deleted; 0 keeps all.
  unsigned max_files = 0;
  /// Events that cause a snapshot. They are not recorded.
  std::vector<std::string> trigger_events;
  /// More such events, each of which may have a filter.
  std::vector<EventRequest> trigger_requests{};
};

struct Output {
  /// A FIFO or device gets a stream, as `stream_fd` does.
  std::string path = "perf.data";
  /// Writes a stream to a copy of this descriptor instead of to `path`.
  std::optional<int> stream_fd;
  /// A zstd level; 0 does not compress.
  int compression_level = 0;
  std::optional<Rotation> rotation;
  /// Keeps only the newest samples, in the rings, until a snapshot or the end.
  bool flight_recorder = false;
  /// Stored in the file as the command that made it.
  std::vector<std::string> command_line;
  /// Without it there is no file or stream, and only the `Receivers` get the records.
  bool enabled = true;
  /// A flight recorder dumps when one of `OffCpu::spans` has taken this long; 0 never does.
  std::chrono::nanoseconds dump_slower_than{0};
  /// The least time between the dumps that slow spans and trigger events cause; triggers in between
  /// share the next dump. By default ten dumps may come in a row, and then one a second.
  std::optional<std::chrono::milliseconds> dump_hold_off{};
  /// The finished file is named as those of a rotation are, PATH.YYYYMMDDhhmmsscc.
  bool timestamp_name = false;
  /// The header of each finished file has the times of its first and last sample.
  bool sample_times = false;
  /// The rings are drained, and the output is written, every 15 ms however little there is.
  bool unbuffered = false;
};

/// A size of 0 is replaced by one that suits the events and the machine.
struct Resources {
  /// Each ring's size, rounded up to a power of two of pages.
  std::uint64_t ring_bytes = 0;
  /// The bound on records that wait between the rings and the output.
  std::uint64_t buffer_bytes = 0;
  /// The SCHED_FIFO priority of the collector's threads. 0 leaves scheduling alone; unset takes the
  /// best that is allowed.
  std::optional<int> realtime_priority;
  /// Where the collector's threads run; by default the caller's CPUs, less the isolated ones.
  std::set<Cpu> reader_cpus;
  /// Allows raising the process's soft limits on open files and locked memory.
  bool raise_limits = false;
};

/// Records what the target waits for, and why: besides its CPU samples, every switch and wake-up on
/// the machine, and the stacks of its waits.
struct OffCpu {
  /// Every wait of this length gets a stack of its own, and no shorter one does. By default waits
  /// from 20 us on get one, and where they come too fast, those at the same place share it.
  std::optional<std::chrono::nanoseconds> threshold{};
  /// Each is "FILE:FUNCTION" or "START_EVENT..END_EVENT", and marks such spans on every thread.
  std::vector<std::string> spans{};
};

/// Traces system calls, with their signals and exits, for `collect trace -i`.
struct SystemCalls {
  /// Each is a call's name, a pattern such as "open*", or a class such as "%file". One that starts
  /// with "!" takes calls out again. With none, or with such a one first, all calls are in.
  std::vector<std::string> names{};
  bool only_failed = false;
  std::chrono::nanoseconds slower_than{0};
  /// Copies the paths and structs that arguments point to into the recording. By default that is
  /// done if the target is tasks, and not if it is whole CPUs.
  std::optional<bool> copy_memory{};
  /// Also copies this much of the data that is read or written, up to 4096.
  std::uint32_t data_bytes = 0;
  /// Also records the calls that open and close descriptors, so that a reader can name them. Turn
  /// it off if some of those calls may be missed, as in a pause.
  bool descriptor_paths = true;
};

/// What is described at the start of a run. Without that, readers have no names for what existed
/// before the run.
struct Synthesis {
  bool tasks = true;
  /// The maps of those tasks. It implies `tasks`.
  bool maps = true;
  /// For `Sampling::all_cgroups`.
  bool cgroups = true;
};

/// A stretch of a run, counted from its start.
struct SamplingWindow {
  std::chrono::milliseconds from{0};
  std::chrono::milliseconds until{0};
};

struct Options {
  /// Empty means cycles, or cpu-clock on a machine without a PMU; with `system_calls`, it means
  /// nothing besides those.
  std::vector<EventRequest> events;
  Sampling sampling;
  Target target;
  Output output;
  Resources resources;
  /// Takes no samples until `Collector::resume()`.
  bool start_paused = false;
  /// Takes no samples for this long after the start.
  std::chrono::milliseconds delay{0};
  /// The run ends by itself at these limits, where they are not 0.
  std::chrono::milliseconds duration{0};
  std::uint64_t max_bytes = 0;
  std::optional<OffCpu> off_cpu{};
  std::optional<SystemCalls> system_calls{};
  Synthesis synthesis{};
  /// Takes samples only in these, which must be in order and apart. Not with `delay`.
  std::vector<SamplingWindow> windows{};
};

}  // namespace collect
