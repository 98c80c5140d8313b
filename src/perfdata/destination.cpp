#include "perfdata/destination.h"

#include <collect/error.h>
#include <sys/stat.h>

#include <climits>
#include <cstdlib>

#include "os/files.h"
#include "os/text.h"

namespace collect::perfdata {
namespace {

constexpr mode_t kOwnerOnly = 0600;

[[noreturn]] void throw_unwritable(const std::string& path) {
  os::throw_errno("cannot write " + os::quote(path), "choose another place with `Output::path`");
}

}  // namespace

Destination::Destination(int fd)
    : path_("the output stream"), fd_(::fcntl(fd, F_DUPFD_CLOEXEC, 3)) {
  if (!fd_) os::throw_errno("cannot use the output stream");
}

Destination::Destination(std::string path) : path_(std::move(path)) {
  struct stat status {};
  if (::stat(path_.c_str(), &status) != 0) {
    if (errno != ENOENT) throw_unwritable(path_);
  } else if (!S_ISREG(status.st_mode)) {
    fd_ = os::Fd::open(path_, O_WRONLY);
    if (!fd_) throw_unwritable(path_);
    return;
  } else if (status.st_size == 0 && (fd_ = os::Fd::open(path_, O_WRONLY))) {
    ::fchmod(fd(), kOwnerOnly);
    kind_ = Kind::taken_over;
    return;
  } else {
    // It is the file behind a link that is set aside, never the link.
    std::string real(PATH_MAX, '\0');
    if (::lstat(path_.c_str(), &status) == 0 && S_ISLNK(status.st_mode) &&
        ::realpath(path_.c_str(), real.data()) != nullptr) {
      path_ = real.substr(0, real.find('\0'));
    }
    if (::lstat((path_ + ".old").c_str(), &status) == 0 && S_ISDIR(status.st_mode)) {
      errno = EISDIR;
      throw_unwritable(path_ + ".old");
    }
  }
  create_hidden();
}

void Destination::create_hidden() {
  const std::string directory = path_.substr(0, path_.rfind('/') + 1);
  fd_ = os::Fd::open(directory + ".", O_WRONLY | O_TMPFILE, AT_FDCWD, kOwnerOnly);
  kind_ = Kind::unnamed;
  // Not every file system has unnamed files, and naming one takes /proc.
  if (!fd_ || ::access(os::path_of(fd()).c_str(), F_OK) != 0) {
    temporary_path_ = directory + ".collect-XXXXXX";
    fd_ = os::Fd(::mkostemp(temporary_path_.data(), O_CLOEXEC));
    if (!fd_) throw_unwritable(path_);
    kind_ = Kind::temporary;
  }
  ::fchmod(fd(), kOwnerOnly);
}

Destination::~Destination() {
  if (kind_ == Kind::temporary) ::unlink(temporary_path_.c_str());
  if (kind_ == Kind::taken_over) [[maybe_unused]]
    const int ignored = ::ftruncate(fd(), 0);
}

void Destination::publish() {
  if (kind_ == Kind::taken_over) kind_ = Kind::published;
  if (kind_ == Kind::stream || kind_ == Kind::published) return;
  if (::rename(path_.c_str(), (path_ + ".old").c_str()) != 0 && errno != ENOENT) {
    os::throw_errno("cannot set the earlier " + os::quote(path_) + " aside",
                    "choose another place with `Output::path`");
  }
  publish_as(path_);
}

void Destination::publish_as(std::string path) {
  const std::string& now = kind_ == Kind::temporary ? temporary_path_ : path_;
  const int result = kind_ == Kind::unnamed ? ::linkat(AT_FDCWD, os::path_of(fd()).c_str(),
                                                       AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW)
                                            : ::rename(now.c_str(), path.c_str());
  if (result != 0) throw_unwritable(path);
  path_ = std::move(path);
  kind_ = Kind::published;
}

}  // namespace collect::perfdata
