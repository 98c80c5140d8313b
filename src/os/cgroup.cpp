#include "os/cgroup.h"

#include <collect/error.h>

#include <algorithm>

#include "os/files.h"
#include "os/text.h"

namespace collect::os {
namespace {

bool lists(std::string_view list, std::string_view item) {
  const auto items = split(list, ',');
  return std::find(items.begin(), items.end(), item) != items.end();
}

/// Where a controller's hierarchy is mounted: its own if it has one, or else the unified one.
std::optional<std::string> mount_point(std::string_view controller) {
  const std::string mounts = read_file("/proc/self/mounts").value_or("");
  std::optional<std::string> unified;
  for (const std::string_view line : split(mounts, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() < 4) continue;
    if (fields[2] == "cgroup" && lists(fields[3], controller)) return std::string(fields[1]);
    if (fields[2] == "cgroup2" && !unified) unified = fields[1];
  }
  return unified;
}

struct Membership {
  std::string path = "/";
  bool unified = true;
};

Membership own_cgroup(std::string_view controller) {
  const std::string text = read_file("/proc/self/cgroup").value_or("");
  Membership found;
  for (const std::string_view line : split(text, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() < 3) continue;
    const std::string path(line.substr(fields[0].size() + fields[1].size() + 2));
    if (lists(fields[1], controller)) return {path, false};
    if (fields[1].empty()) found.path = path;
  }
  return found;
}

}  // namespace

Fd open_perf_cgroup(const std::string& name) {
  const auto root = mount_point("perf_event");
  if (!root)
    throw Error(ErrorKind::not_found, "no cgroup file system is mounted",
                "mount cgroup2 on /sys/fs/cgroup");
  Fd fd = Fd::open(*root + "/" + name, O_RDONLY | O_DIRECTORY);
  if (!fd) throw_errno("cannot open cgroup " + quote(name), "name a directory under " + *root);
  return fd;
}

bool in_root_cpu_cgroup() {
  const Membership own = own_cgroup("cpu");
  if (!own.unified) return own.path == "/";
  // Every cgroup with the controller on has this file, except the real root.
  const std::string top = own.path.substr(0, own.path.find('/', 1));
  const std::string root = mount_point("cpu").value_or("/sys/fs/cgroup");
  return !read_value(root + "/cpu.weight") && !read_value(root + top + "/cpu.weight");
}

std::optional<std::uint64_t> cgroup_memory_limit() {
  const auto root = mount_point("memory");
  if (!root) return std::nullopt;
  const Membership own = own_cgroup("memory");
  const char* file = own.unified ? "/memory.max" : "/memory.limit_in_bytes";
  std::optional<std::uint64_t> tightest;
  for (std::string path = own.path;; path.resize(path.rfind('/'))) {
    if (const auto limit = read_integer(*root + path + file)) {
      tightest = std::min(tightest.value_or(UINT64_MAX), static_cast<std::uint64_t>(*limit));
    }
    if (!path.starts_with('/')) return tightest;
  }
}

}  // namespace collect::os
