#include "symbols/jit_files.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include "os/files.h"
#include "os/text.h"
#include "symbols/mapped_file.h"

namespace collect::symbols {

std::string jit_map_path(Pid pid) { return fmt::format("/tmp/perf-{}.map", number(pid)); }

std::string kept_jit_dump_path(Pid pid) { return fmt::format("/tmp/jit-{}.dump", number(pid)); }

os::Fd open_regular(const std::string& path, int directory) {
  struct stat status {};
  if (::fstatat(directory, path.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return {};
  if (!S_ISREG(status.st_mode)) return {};
  return os::Fd::open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, directory);
}

std::string own_jit_map_name(Pid pid) {
  int innermost = number(pid);
  const std::string status = os::read_file(fmt::format("/proc/{}/status", innermost)).value_or("");
  for (const std::string_view line : os::split(status, '\n')) {
    if (!line.starts_with("NSpid:")) continue;
    innermost = os::parse_integer<int>(os::split(line, '\t').back()).value_or(innermost);
  }
  return fmt::format("perf-{}.map", innermost);
}

os::Fd open_jit_map(Pid pid) {
  os::Fd file = open_regular(root_of(pid) + "/tmp/" + own_jit_map_name(pid));
  return file ? std::move(file) : open_regular(jit_map_path(pid));
}

os::Fd open_jit_dump(const format::Mmap& map) {
  os::Fd file = open_regular(root_of(map.pid) + original_path(map));
  return file ? std::move(file) : open_regular(original_path(map));
}

}  // namespace collect::symbols
