#include "os/out_of_memory.h"

#include <fmt/core.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <cerrno>
#include <new>
#include <system_error>

#include "os/fd.h"
#include "os/mapping.h"
#include "os/text.h"
#include "os/units.h"

namespace collect::os {
namespace {

/// pthread_create gives EAGAIN both for too many tasks and for a stack that cannot be mapped.
/// Mapping such a stack again tells which it was.
Error thread_start_error() {
  pthread_attr_t defaults;
  std::size_t stack_bytes = 0;
  ::pthread_attr_init(&defaults);
  ::pthread_attr_getstacksize(&defaults, &stack_bytes);
  ::pthread_attr_destroy(&defaults);
  const std::size_t with_guard = stack_bytes + page_size();
  void* stack =
      ::mmap(nullptr, with_guard, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (stack == MAP_FAILED) {
    return {ErrorKind::resources,
            "cannot start a thread: no memory for its stack of " + format_bytes(stack_bytes),
            more_memory_advice() + ", or lower `ulimit -s`", ENOMEM};
  }
  ::munmap(stack, with_guard);
  return {ErrorKind::resources, "cannot start a thread: " + error_text(EAGAIN),
          "raise `ulimit -u` or the cgroup's pids.max", EAGAIN};
}

}  // namespace

std::string more_memory_advice() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    return fmt::format("raise `ulimit -v`, which allows {} KiB of address space",
                       limit.rlim_cur / kKiB);
  }
  if (::getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    return fmt::format("raise `ulimit -d`, which allows {} KiB of data", limit.rlim_cur / kKiB);
  }
  return "free some of the machine's memory";
}

Error to_error(const std::exception& exception) {
  if (const auto* error = dynamic_cast<const Error*>(&exception)) return *error;
  if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr) {
    return {ErrorKind::resources, "out of memory", more_memory_advice(), ENOMEM};
  }
  // Only std::thread's constructor throws this code.
  const auto* system = dynamic_cast<const std::system_error*>(&exception);
  if (system != nullptr && system->code() == std::errc::resource_unavailable_try_again)
    return thread_start_error();
  return Error(exception.what());
}

}  // namespace collect::os
