#include "os/output_readers.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <map>

#include "os/files.h"
#include "os/procfs.h"
#include "os/text.h"

namespace collect::os {
namespace {

std::string link_of(Pid pid, const std::string& fd) {
  std::error_code ignored;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/fd/{}", number(pid), fd), ignored);
}

/// The pipe or terminal that this descriptor reads from, named as its writers see it.
std::string channel_read_by(Pid pid, const std::string& fd) {
  std::string link = link_of(pid, fd);
  if (!link.starts_with("pipe:") && !link.ends_with("/ptmx")) return {};
  const std::string info =
      read_file(fmt::format("/proc/{}/fdinfo/{}", number(pid), fd)).value_or("");
  for (std::string_view line : split(info, '\n')) {
    const std::string_view key = take_word(line);
    if (key == "tty-index:") return fmt::format("/dev/pts/{}", trim(line));
    if (key == "flags:" && (parse_integer<int>(trim(line), 8).value_or(0) & O_ACCMODE) == O_RDONLY)
      return link;
  }
  return {};
}

}  // namespace

std::set<Pid> find_output_readers() {
  std::multimap<std::string, Pid> readers;
  for (const Pid pid : list_processes()) {
    for (const std::string& fd : list_directory(fmt::format("/proc/{}/fd", number(pid)))) {
      if (std::string channel = channel_read_by(pid, fd); !channel.empty())
        readers.emplace(channel, pid);
    }
  }
  std::set<Pid> found;
  for (std::vector writers{Pid{::getpid()}}; !writers.empty();) {
    const auto [first, last] = readers.equal_range(link_of(writers.back(), "1"));
    writers.pop_back();
    for (auto reader = first; reader != last; ++reader) {
      if (found.insert(reader->second).second) writers.push_back(reader->second);
    }
  }
  return found;
}

}  // namespace collect::os
