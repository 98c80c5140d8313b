#pragma once

#include <array>
#include <optional>
#include <string>
#include <variant>

#include "format/record.h"

// The records that say which task ran which code, as values.
namespace collect::format {

struct Comm {
  Pid pid{};
  Tid tid{};
  std::string name;
  bool exec = false;
};

struct Fork {
  Pid pid{};
  Pid parent_pid{};
  Tid tid{};
  Tid parent_tid{};
  /// A recorder wrote it, not the kernel (PERF_RECORD_MISC_FORK_EXEC). The task's name and maps
  /// follow in records of their own, and its parent's number may belong to another task by now.
  bool synthesized = false;
};

struct Exit {
  Pid pid{};
  Tid tid{};
};

struct Mmap {
  Pid pid{};
  Tid tid{};
  std::uint64_t start = 0;
  std::uint64_t length = 0;
  std::uint64_t offset = 0;
  /// A record holds either the build id's bytes or the device and inode.
  std::string build_id{};
  std::uint32_t major = 0;
  std::uint32_t minor = 0;
  std::uint64_t inode = 0;
  std::uint32_t protection = 0;
  std::uint32_t flags = 0;
  std::string path{};
  bool kernel = false;
  /// When it was mapped. This is no field of the record: `TaskTable` fills it in.
  std::uint64_t since = 0;
};

/// Code that the kernel made at run time, such as a BPF program.
struct KernelSymbol {
  std::uint64_t address = 0;
  std::uint32_t length = 0;
  std::uint16_t type = 0;
  bool removed = false;
  std::string name;
};

struct Namespaces {
  struct Link {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
  };
  Pid pid{};
  Tid tid{};
  /// Network, UTS, IPC, pid, user, mount, cgroup.
  std::array<Link, 7> links{};
};

using ProcessRecord = std::variant<Comm, Fork, Exit, Mmap, KernelSymbol, Namespaces>;

/// PERF_RECORD_CGROUP, which names the id that samples carry. It is about no task in particular.
struct Cgroup {
  std::uint64_t id = 0;
  /// From the root of the hierarchy, such as "/system.slice/cron.service".
  std::string path;
};

inline constexpr std::size_t kMaxBuildIdBytes = 20;

constexpr bool is_process_record(std::uint32_t type) {
  return type == PERF_RECORD_COMM || type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT ||
         type == PERF_RECORD_MMAP2 || type == PERF_RECORD_KSYMBOL ||
         type == PERF_RECORD_NAMESPACES || type == PERF_RECORD_CGROUP;
}

/// Nothing for another type, or for a record too short for its type.
std::optional<ProcessRecord> decode_process_record(Bytes record);
Cgroup decode_cgroup(Bytes record);

/// Encodes records that describe what the kernel did not report, or reported elsewhere.
class SynthesizedRecords {
 public:
  explicit SynthesizedRecords(Layout layout) : layout_(layout) {}

  /// Readers apply a record of time 0 before any other.
  void add(const Comm& comm, std::uint64_t time = 0);
  /// The child does not get its parent's maps from this: add them.
  void add(const Fork& fork, std::uint64_t time = 0);
  void add(const Mmap& mmap, std::uint64_t time = 0);
  void add(const KernelSymbol& symbol, std::uint64_t time = 0);
  void add(const Namespaces& namespaces, std::uint64_t time = 0);
  void add(const Cgroup& cgroup);
  void add_encoded(Bytes record) { Encoder(records_).bytes(record); }

  [[nodiscard]] Bytes records() const { return records_; }

 private:
  void append(std::uint32_t type, unsigned misc, std::uint64_t time, auto&& body);

  Layout layout_;
  Buffer records_;
};

}  // namespace collect::format
