#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "format/process_records.h"
#include "os/fd.h"

namespace collect::symbols {

/// Equal for all maps that get their names from one file. Empty for a map that has no names.
std::string file_key(const format::Mmap& map);

/// Opens the files behind a run's maps while their processes live. A descriptor still reaches a
/// file when it has been deleted or rebuilt, or its container has gone, which can be long before
/// the recording ends. One thread may call `add` while another makes the other calls.
class HeldFiles {
 public:
  HeldFiles();

  void add(const format::Mmap& map);
  /// Some maps of the run were not given to `add`.
  void mark_incomplete();

  /// A map for each of the run's files; nothing if some may be missing.
  [[nodiscard]] std::optional<std::vector<format::Mmap>> all_maps() const;
  /// The binary, JIT map or jitdump behind the map, whether it is held or not. Empty if it is gone.
  os::Fd open(const format::Mmap& map);

  /// Closes the files of processes that have ended, since a descriptor keeps a file system from
  /// being unmounted. Returns the maps of those that no path leads to. They stay open until
  /// `release`, so that the caller can copy them.
  std::vector<format::Mmap> find_orphans();
  void release(const format::Mmap& map);

 private:
  struct Held {
    format::Mmap map;
    os::Fd file{};
    /// For a container's JIT map, which may be written late: its /tmp, and the name in that.
    os::Fd folder{};
    std::string name{};
  };

  void hold(Held& held);
  static void reopen_jit_map(Held& held);
  [[nodiscard]] os::Fd find(const format::Mmap& map) const;
  void close(Held& held);

  mutable std::mutex mutex_;
  std::map<std::string, Held> files_;
  /// The last few processes that had a root of their own. A process that has ended before its maps
  /// are heard of often shared that root.
  std::vector<Pid> contained_;
  std::size_t open_count_ = 0;
  std::size_t most_open_;
  bool complete_ = true;
};

}  // namespace collect::symbols
