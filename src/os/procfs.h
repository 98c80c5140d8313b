#pragma once

#include <collect/ids.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// A task can exit at any moment, so these functions return an empty result instead of throwing.
namespace collect::os {

/// Whether the numbers in /proc are those of our own pid namespace.
bool procfs_matches_namespace();
/// Whether we are in a pid namespace other than the first, and so cannot see some tasks.
bool in_nested_pid_namespace();

std::vector<Pid> list_processes();
/// Oldest first.
std::vector<Tid> list_threads(Pid pid);

struct TaskStatus {
  Pid process{};
  Pid parent{};
  unsigned user = 0;
  /// A bit for each signal that waits for the process, from bit 0 for signal 1.
  std::uint64_t pending_signals = 0;
};
std::optional<TaskStatus> task_status(Tid tid);

struct Activity {
  /// As ps shows it: R if runnable, S if asleep, and so on.
  char state = 0;
  std::uint64_t user_ticks = 0;
  /// It is a background job: another process group is in the foreground of its terminal.
  bool in_background = false;
  /// It has begun to exit, or is a zombie.
  bool exiting = false;
};
std::optional<Activity> thread_activity(Tid tid);
/// False for a new thread that may not have been on a CPU yet.
std::optional<bool> thread_has_run(Tid tid);

std::optional<std::string> thread_name(Pid pid, Tid tid);

/// The time that one of our own threads has spent on a CPU.
std::optional<std::uint64_t> own_thread_runtime_ns(Tid tid);

struct MapsEntry {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
  std::uint32_t protection = 0;
  bool shared = false;
  std::uint32_t major = 0;
  std::uint32_t minor = 0;
  std::uint64_t inode = 0;
  std::string path;
};
std::vector<MapsEntry> parse_maps(std::string_view text);
std::vector<MapsEntry> read_maps(Tid tid);

}  // namespace collect::os
