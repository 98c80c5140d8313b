#include "os/fd.h"

#include <array>
#include <system_error>

#include "os/out_of_memory.h"

namespace collect::os {

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot create a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

std::string error_text(int error) { return std::generic_category().message(error); }

ErrorKind kind_of(int error) {
  switch (error) {
    case EACCES:
    case EPERM:
    case EROFS: return ErrorKind::permission;
    case ENOENT:
    case ENOTDIR:
    case ESRCH: return ErrorKind::not_found;
    case ENODEV:
    case ENOSYS:
    case ENXIO:
    case EOPNOTSUPP: return ErrorKind::unsupported;
    case EAGAIN:
    case EBUSY:
    case EDQUOT:
    case EFBIG:
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case ENOSPC: return ErrorKind::resources;
    case ECONNRESET:
    case EIO:
    case EISDIR:
    case EPIPE: return ErrorKind::io;
    default: return ErrorKind::other;
  }
}

void throw_errno(std::string_view action, std::string fix) {
  const int error = errno;
  if (fix.empty() && error == EMFILE) fix = "raise the limit on open files with `ulimit -n`";
  if (fix.empty() && error == ENOMEM) fix = more_memory_advice();
  throw Error(kind_of(error), std::string(action) + ": " + error_text(error), std::move(fix),
              error);
}

}  // namespace collect::os
