#include "os/procfs.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "os/files.h"
#include "os/text.h"

namespace collect::os {
namespace {

template <class Id>
std::vector<Id> numbered_entries(const std::string& path) {
  std::vector<Id> ids;
  for (const std::string& name : list_directory(path)) {
    if (const auto id = parse_integer<int>(name)) ids.push_back(Id{*id});
  }
  return ids;
}

/// The rest of a status file's line. Newlines in the task's name are escaped, so it cannot match.
std::string_view status_line(std::string_view status, std::string_view key) {
  const std::size_t at = status.find(fmt::format("\n{}:", key));
  if (at == std::string_view::npos) return {};
  status.remove_prefix(at + key.size() + 2);
  return trim(status.substr(0, status.find('\n')));
}

template <class Integer>
Integer first_number(std::string_view text, int base = 10) {
  return parse_integer<Integer>(take_word(text), base).value_or(0);
}

/// The kernel escapes only newlines in the paths of a maps file.
std::string unescape_path(std::string_view text) {
  std::string path(text);
  for (std::size_t at = 0; (at = path.find("\\012", at)) != std::string::npos; ++at) {
    path.replace(at, 4, 1, '\n');
  }
  return path;
}

}  // namespace

bool procfs_matches_namespace() {
  const std::string status = read_file("/proc/self/status").value_or("");
  // NSpid has one number for each namespace from /proc's down to ours.
  return first_number<int>(status_line(status, "Tgid")) == ::getpid() &&
         status_line(status, "NSpid").find('\t') == std::string_view::npos;
}

bool in_nested_pid_namespace() {
  constexpr ino_t kFirstNamespaceInode = 0xEFFFFFFC;  // PROC_PID_INIT_INO
  struct stat file {};
  return ::stat("/proc/self/ns/pid", &file) == 0 && file.st_ino != kFirstNamespaceInode;
}

std::vector<Pid> list_processes() { return numbered_entries<Pid>("/proc"); }

std::vector<Tid> list_threads(Pid pid) {
  return numbered_entries<Tid>(fmt::format("/proc/{}/task", number(pid)));
}

std::optional<TaskStatus> task_status(Tid tid) {
  const auto text = read_file(fmt::format("/proc/{}/status", number(tid)));
  if (!text) return std::nullopt;
  return TaskStatus{
      .process = Pid{first_number<int>(status_line(*text, "Tgid"))},
      .parent = Pid{first_number<int>(status_line(*text, "PPid"))},
      .user = first_number<unsigned>(status_line(*text, "Uid")),
      .pending_signals = first_number<std::uint64_t>(status_line(*text, "ShdPnd"), 16),
  };
}

std::optional<Activity> thread_activity(Tid tid) {
  constexpr std::size_t kGroupField = 2;
  constexpr std::size_t kForegroundField = 5;
  constexpr std::size_t kFlagsField = 6;
  constexpr unsigned kExitingFlag = 4;  // PF_EXITING
  constexpr std::size_t kUserTimeField = 11;
  // Under task/, since the file above it sums over the whole process.
  const auto text = read_file(fmt::format("/proc/{0}/task/{0}/stat", number(tid)));
  if (!text) return std::nullopt;
  const auto fields = split(trim(std::string_view(*text).substr(text->rfind(')') + 1)), ' ');
  if (fields.size() <= kUserTimeField) return std::nullopt;
  return Activity{
      fields[0][0], first_number<std::uint64_t>(fields[kUserTimeField]),
      fields[kForegroundField] != "-1" && fields[kForegroundField] != fields[kGroupField],
      (first_number<unsigned>(fields[kFlagsField]) & kExitingFlag) != 0};
}

std::optional<bool> thread_has_run(Tid tid) {
  const std::string directory = fmt::format("/proc/{0}/task/{0}/", number(tid));
  // Its first number is the time on a CPU. Not every kernel has the file, or fills it in.
  if (first_number<std::uint64_t>(read_file(directory + "schedstat").value_or("")) != 0)
    return true;
  const auto status = read_file(directory + "status");
  const auto activity = thread_activity(tid);
  if (!status || !activity) return std::nullopt;
  return activity->user_ticks != 0 ||
         first_number<std::uint64_t>(status_line(*status, "voluntary_ctxt_switches")) != 0 ||
         first_number<std::uint64_t>(status_line(*status, "nonvoluntary_ctxt_switches")) != 0;
}

std::optional<std::string> thread_name(Pid pid, Tid tid) {
  auto name = read_file(fmt::format("/proc/{}/task/{}/comm", number(pid), number(tid)));
  if (name && name->ends_with('\n')) name->pop_back();
  return name;
}

std::optional<std::uint64_t> own_thread_runtime_ns(Tid tid) {
  // The kernel's encoding of a thread's CPU clock, which pthread_getcpuclockid also returns.
  const auto clock = static_cast<clockid_t>(~static_cast<unsigned>(number(tid)) << 3 | 6U);
  timespec time{};
  if (::clock_gettime(clock, &time) != 0) return std::nullopt;
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 +
         static_cast<std::uint64_t>(time.tv_nsec);
}

std::vector<MapsEntry> parse_maps(std::string_view text) {
  std::vector<MapsEntry> entries;
  for (std::string_view line : split(text, '\n')) {
    const auto range = split(take_word(line), '-');
    const std::string_view rights = take_word(line);
    const std::string_view offset = take_word(line);
    const auto device = split(take_word(line), ':');
    const std::string_view inode = take_word(line);
    if (range.size() != 2 || rights.size() != 4 || device.size() != 2) continue;
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    entries.push_back({
        .start = first_number<std::uint64_t>(range[0], 16),
        .end = first_number<std::uint64_t>(range[1], 16),
        .offset = first_number<std::uint64_t>(offset, 16),
        .protection = static_cast<std::uint32_t>((rights[0] == 'r' ? PROT_READ : 0) |
                                                 (rights[1] == 'w' ? PROT_WRITE : 0) |
                                                 (rights[2] == 'x' ? PROT_EXEC : 0)),
        .shared = rights[3] == 's',
        .major = first_number<std::uint32_t>(device[0], 16),
        .minor = first_number<std::uint32_t>(device[1], 16),
        .inode = first_number<std::uint64_t>(inode),
        .path = unescape_path(line),
    });
  }
  return entries;
}

std::vector<MapsEntry> read_maps(Tid tid) {
  return parse_maps(read_file(fmt::format("/proc/{}/maps", number(tid))).value_or(""));
}

}  // namespace collect::os
