#include "os/out_of_memory.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <cerrno>
#include <new>

#include "os/units.h"

namespace collect::os {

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
  return Error(exception.what());
}

}  // namespace collect::os
