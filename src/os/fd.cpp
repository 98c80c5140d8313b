#include "os/fd.h"

#include <collect/error.h>

#include <array>
#include <system_error>

namespace collect::os {

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot create a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

std::string error_text(int error) { return std::generic_category().message(error); }

void throw_errno(std::string_view action, std::string fix) {
  const int error = errno;
  if (fix.empty() && error == EMFILE) fix = "raise the limit on open files with `ulimit -n`";
  throw Error(std::string(action) + ": " + error_text(error), std::move(fix));
}

}  // namespace collect::os
