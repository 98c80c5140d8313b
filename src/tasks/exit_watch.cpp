#include "tasks/exit_watch.h"

#include <fmt/core.h>
#include <sys/syscall.h>

#include "event/advice.h"
#include "event/configure.h"
#include "event/open.h"

namespace collect::tasks {

void ExitWatch::add(Pid process) {
  os::Fd fd(static_cast<int>(::syscall(SYS_pidfd_open, number(process), 0)));
  if (fd) return watch({std::move(fd)});
  // Before Linux 5.3, and under some seccomp filters, the first thread must stand for all.
  if (errno != ESRCH) add(main_thread(process));
}

void ExitWatch::add(Tid thread) {
  os::Fd fd = event::open_attr(event::dummy_attr(), {thread});
  if (!fd && errno == ESRCH) return;
  // The control page alone counts as a ring.
  auto ring = fd ? os::Mapping::shared(fd.get(), os::page_size(), false) : os::Mapping();
  if (!ring) {
    os::throw_errno(fmt::format("cannot watch thread {} for its exit", number(thread)),
                    fd ? event::advice::locked_memory() : "");
  }
  watch({std::move(fd), std::move(ring)});
}

void ExitWatch::watch(Watched watched) {
  const int fd = watched.fd.get();
  poll_set_.add(fd, os::PollSet::Role::foreign);
  watched_.emplace(fd, std::move(watched));
}

bool ExitWatch::all_gone() {
  for (const auto& ready : poll_set_.wait({})) {
    poll_set_.remove(ready.fd, os::PollSet::Role::foreign);
    watched_.erase(ready.fd);
  }
  return watched_.empty();
}

}  // namespace collect::tasks
