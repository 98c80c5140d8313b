#pragma once

#include <map>
#include <string>

#include "format/process_records.h"

namespace collect::tasks {

/// Adds a record for each cgroup that exists now. The kernel reports only those that are made
/// later.
void describe_cgroups(format::SynthesizedRecords& out);

/// A live run's cgroups, so that each later file can be told of them. The kernel does not report
/// that a cgroup has gone, so this looks for itself whenever it has grown large.
class CgroupLog {
 public:
  void add(format::Cgroup cgroup);
  void describe(format::SynthesizedRecords& out) const;

 private:
  /// The newest stay even if they have gone, since a ring may still hold their samples.
  static constexpr std::size_t kNewestKept = 512;

  /// By id, and so oldest first.
  std::map<std::uint64_t, std::string> paths_;
  std::size_t next_check_size_ = 2 * kNewestKept;
};

}  // namespace collect::tasks
