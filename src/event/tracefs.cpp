#include "event/tracefs.h"

#include <collect/error.h>
#include <fmt/core.h>
#include <linux/mount.h>
#include <sys/syscall.h>

#include <algorithm>
#include <set>

#include "event/advice.h"
#include "os/files.h"
#include "os/mapping.h"
#include "os/text.h"

namespace collect::event {
namespace {

os::Fd mount_privately() {
  const os::Fd context(static_cast<int>(::syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC)));
  if (!context) return {};
  if (::syscall(SYS_fsconfig, context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0) {
    return {};
  }
  return os::Fd(static_cast<int>(::syscall(SYS_fsmount, context.get(), FSMOUNT_CLOEXEC, 0)));
}

std::string file_of(const Tracepoint& tracepoint, std::string_view file) {
  return fmt::format("events/{}/{}/{}", tracepoint.system, tracepoint.name, file);
}

std::vector<std::string> matching(const std::string& glob, const std::string& path, int root) {
  if (glob.find_first_of("*?[") == std::string::npos) return {glob};
  auto names = os::list_directory(path, root);
  std::erase_if(names, [&](const std::string& name) { return !os::matches_glob(glob, name); });
  return names;
}

}  // namespace

int Tracefs::root() {
  if (root_) return root_.get();
  bool mounted = false;
  for (const std::string path : {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"}) {
    if (os::Fd::open(path + "/events/header_page", O_RDONLY)) {
      root_ = os::Fd::open(path, O_PATH | O_DIRECTORY);
      return root_.get();
    }
    mounted = mounted || (errno == EACCES && path == "/sys/kernel/tracing");
  }
  root_ = mount_privately();
  if (!root_) {
    throw Error(mounted ? ErrorKind::permission : ErrorKind::not_found,
                mounted ? "tracepoints need tracefs, which this user may not read"
                        : "tracepoints need tracefs, which is not mounted",
                advice::tracefs(mounted));
  }
  return root_.get();
}

std::vector<Tracepoint> Tracefs::find(const std::string& system, const std::string& name) {
  std::vector<Tracepoint> found;
  for (const std::string& each_system : matching(system, "events", root())) {
    for (const std::string& each_name : matching(name, "events/" + each_system, root())) {
      Tracepoint tracepoint{each_system, each_name};
      if (::faccessat(root(), file_of(tracepoint, "id").c_str(), F_OK, 0) == 0) {
        found.push_back(std::move(tracepoint));
      }
    }
  }
  return found;
}

std::uint64_t Tracefs::id(const Tracepoint& tracepoint) {
  const std::string file = file_of(tracepoint, "id");
  const auto id = os::read_integer(file, root());
  if (!id) os::throw_errno("cannot read tracefs file " + os::quote(file), advice::tracefs(true));
  return static_cast<std::uint64_t>(*id);
}

std::string Tracefs::format(const Tracepoint& tracepoint) {
  return os::read_file(file_of(tracepoint, "format"), root()).value_or("");
}

format::TracingData Tracefs::tracing_data(const Events& events) {
  const auto read = [&](const char* file) { return os::read_file(file, root()).value_or(""); };
  format::TracingData data{static_cast<std::uint32_t>(os::page_size()),
                           read("events/header_page"),
                           read("events/header_event"),
                           {},
                           read("printk_formats")};
  std::set<std::uint64_t> described;
  for (const Event& event : events) {
    if (event.tracepoint && described.insert(event.attr.config).second) {
      data.formats[event.tracepoint->system].push_back(format(*event.tracepoint));
    }
  }
  return data;
}

}  // namespace collect::event
