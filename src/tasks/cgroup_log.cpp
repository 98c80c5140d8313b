#include "tasks/cgroup_log.h"

#include <sys/stat.h>

#include <optional>

#include "os/cgroup.h"
#include "os/files.h"
#include "os/scheduling.h"

namespace collect::tasks {
namespace {

/// A cgroup's id is the inode number of its directory.
std::optional<std::uint64_t> cgroup_id_of(const os::Fd& root, const std::string& path) {
  struct stat status {};
  if (::fstatat(root.get(), ("." + path).c_str(), &status, 0) != 0 || !S_ISDIR(status.st_mode))
    return std::nullopt;
  return status.st_ino;
}

}  // namespace

void describe_cgroups(format::SynthesizedRecords& out) {
  const os::Fd root = os::open_perf_cgroup("");
  os::Pacer pacer;
  for (std::vector<std::string> waiting{""}; !waiting.empty();) {
    const std::string path = std::move(waiting.back());
    waiting.pop_back();
    const auto id = cgroup_id_of(root, path);
    if (!id) continue;
    out.add(format::Cgroup{*id, path.empty() ? "/" : path});
    const std::string prefix = path + "/";
    for (const std::string& name : os::list_directory("." + path, root.get()))
      waiting.push_back(prefix + name);
    pacer.yield_if_due();
  }
}

void CgroupLog::add(format::Cgroup cgroup) {
  paths_[cgroup.id] = std::move(cgroup.path);
  if (paths_.size() < next_check_size_) return;
  const os::Fd root = os::open_perf_cgroup("");
  const std::uint64_t oldest_kept = std::prev(paths_.end(), kNewestKept)->first;
  std::erase_if(paths_, [&](const auto& entry) {
    return entry.first < oldest_kept && cgroup_id_of(root, entry.second) != entry.first;
  });
  next_check_size_ = 2 * paths_.size();
}

void CgroupLog::describe(format::SynthesizedRecords& out) const {
  for (const auto& [id, path] : paths_) out.add(format::Cgroup{id, path});
}

}  // namespace collect::tasks
