#include "perfdata/destination.h"

#include <collect/error.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cstdio>
#include <filesystem>
#include <limits>
#include <random>

#include "os/files.h"
#include "os/text.h"

namespace collect::perfdata {
namespace {

constexpr mode_t kOwnerOnly = 0600;

/// The lock of a live file is on one byte that no file reaches, since locks on SMB shares would
/// keep readers out of the bytes that they cover.
struct flock live_lock(short type) {
  struct flock lock {};
  lock.l_type = type;
  lock.l_whence = SEEK_SET;
  lock.l_start = std::numeric_limits<off_t>::max() - 1;
  lock.l_len = 1;
  return lock;
}

/// False only if another holds the lock: a file system without locks is no reason to refuse.
bool take_live_lock(int fd) {
  struct flock lock = live_lock(F_WRLCK);
  return ::fcntl(fd, F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

os::Fd open_existing(const FileName& name, int access) {
  return os::Fd::open(name.leaf(), access | O_NOFOLLOW | O_NONBLOCK, name.directory());
}

bool is_live(const FileName& name) {
  const os::Fd file = open_existing(name, O_RDONLY);
  struct flock lock = live_lock(F_RDLCK);
  return file && ::fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

FileName old_name(const FileName& name) { return name.sibling(name.leaf() + ".old"); }

FileName hidden_name(const FileName& name) {
  return name.sibling(fmt::format(".collect-{:08x}", std::random_device()()));
}

int rename_over(const FileName& from, const FileName& to) {
  const int result =
      ::renameat(from.directory(), from.leaf().c_str(), to.directory(), to.leaf().c_str());
  return result == 0 ? 0 : errno;
}

/// Adds ".old" to the file of this name. Returns 0 if the name is worth trying again, EBUSY if
/// either file is live, or another errno.
int set_aside(const FileName& name) {
  // Of two collectors that start together, only the one with the lock renames the earlier file.
  // Otherwise the slower would rename the faster one's new file.
  const os::Fd earlier = open_existing(name, O_WRONLY);
  if (earlier ? !take_live_lock(earlier.get()) : is_live(name)) return EBUSY;
  struct stat locked {};
  if (earlier && ::fstat(earlier.get(), &locked) == 0 && !name.names(locked)) return 0;
  if (is_live(old_name(name))) return EBUSY;
  const int error = rename_over(name, old_name(name));
  return error == ENOENT ? 0 : error;
}

}  // namespace

Destination::Destination(const std::string& path) { open(path); }

Destination::Destination(const std::string& path, Document document)
    : document_(document), fix_(std::move(document.fix)) {
  open(path);
}

Destination::Destination(const FileName& name) : name_(name.refreshed()) { create_hidden(); }

Destination::Destination(int fd)
    : name_("the output stream"), fd_(::fcntl(fd, F_DUPFD_CLOEXEC, 3)) {
  if (!fd_) os::throw_errno("cannot use the output stream");
}

Destination::~Destination() {
  if (state_ == State::temporary) {
    ::unlinkat(temporary_name_.directory(), temporary_name_.leaf().c_str(), 0);
  }
  if (state_ == State::taken_over) {
    [[maybe_unused]] const int ignored = ::ftruncate(fd(), 0);
  }
  close();
}

void Destination::open(const std::string& path) {
  struct stat earlier {};
  const bool exists = ::stat(path.c_str(), &earlier) == 0;
  if (!exists && errno != ENOENT) throw_unwritable(path, errno);
  const auto resolved =
      !exists || S_ISREG(earlier.st_mode) ? FileName::resolve(path) : std::nullopt;
  if (!exists && !resolved) throw_unwritable(path, errno);
  is_anonymous_ = exists && !(resolved && resolved->names(earlier));
  name_ = resolved && !is_anonymous_ ? *resolved : FileName(path);

  if (exists && (!S_ISREG(earlier.st_mode) || (is_anonymous_ && document_))) {
    fd_ = os::Fd::open(path, S_ISREG(earlier.st_mode) ? O_WRONLY | O_TRUNC : O_WRONLY);
    if (!fd_) throw_unwritable(path, errno);
    return;
  }
  if (exists && !document_ && earlier.st_size == 0 && take_over(path)) return;
  if (is_anonymous_) throw_unwritable(path, EEXIST);
  if (exists && is_live(name_)) throw_live(name_);
  if (exists && !document_) {
    const FileName old = old_name(name_);
    const auto status = old.status();
    if (status && S_ISDIR(status->st_mode)) throw_unwritable(old.path(), EISDIR);
    if (status && is_live(old)) throw_live(old);
  }
  create_hidden();
  if (exists && document_) ::fchmod(fd(), earlier.st_mode & 0777);
}

bool Destination::take_over(const std::string& path) {
  fd_ = os::Fd::open(path, O_WRONLY);
  if (!fd_) return false;
  if (!take_live_lock(fd())) throw_live(name_);
  ::fchmod(fd(), kOwnerOnly);
  state_ = State::taken_over;
  return true;
}

void Destination::create_hidden() {
  const mode_t mode = document_ ? document_->mode : kOwnerOnly;
  fd_ = os::Fd::open(".", O_WRONLY | O_TMPFILE, name_.directory(), mode);
  state_ = State::unnamed;
  // Not every file system has unnamed files, and naming one takes /proc.
  if (!fd_ || ::access(os::path_of(fd()).c_str(), F_OK) != 0) {
    temporary_name_ = hidden_name(name_);
    fd_ =
        os::Fd::open(temporary_name_.leaf(), O_WRONLY | O_CREAT | O_EXCL, name_.directory(), mode);
    if (!fd_) {
      const int error = errno;
      throw_unwritable(path(), error);
    }
    state_ = State::temporary;
  }
  if (document_) return;
  ::fchmod(fd(), kOwnerOnly);
  take_live_lock(fd());
}

void Destination::write(format::Bytes bytes) {
  written_bytes_ += bytes.size();
  rlimit limit{};
  const bool too_large = S_ISREG(status().st_mode) && ::getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
                         written_bytes_ > limit.rlim_cur;
  const int error = too_large ? EFBIG : os::write_all(fd(), bytes);
  if (error != 0) throw_unwritable(path(), error);
}

void Destination::publish() {
  if (!try_publish()) throw_live(is_live(old_name(name_)) ? old_name(name_) : name_);
}

bool Destination::try_publish() {
  if (state_ == State::taken_over) mark_published();
  if (state_ == State::stream || state_ == State::published) return true;
  name_ = name_.refreshed();
  // Another collector may take the name at any moment, so it is never simply overwritten.
  for (int error = move_to(name_); error != 0; error = move_to(name_)) {
    if (error != EEXIST) throw_unwritable(path(), error);
    if (document_) {
      if (is_live(name_)) return false;
      replace_earlier();
      break;
    }
    error = set_aside(name_);
    if (error == EBUSY) return false;
    if (error == 0) continue;
    throw Error(os::kind_of(error),
                "cannot set the earlier " + os::quote(path()) + " aside: " + os::error_text(error),
                fix_, error);
  }
  mark_published();
  return true;
}

void Destination::replace_earlier() {
  // Only rename(2) replaces a file in one step, and it needs a name to start from.
  if (state_ == State::unnamed) {
    temporary_name_ = hidden_name(name_);
    if (const int error = move_to(temporary_name_)) throw_unwritable(path(), error);
    state_ = State::temporary;
  }
  if (const int error = rename_over(temporary_name_, name_)) throw_unwritable(path(), error);
}

bool Destination::publish_as(FileName name) {
  const bool has_name = state_ == State::published || state_ == State::taken_over;
  if (has_name && !name_.names(status())) return false;
  const int error = move_to(name);
  if (has_name && error == ENOENT) return false;
  if (error != 0) throw_unwritable(name.path(), error);
  name_ = std::move(name);
  mark_published();
  return true;
}

int Destination::move_to(const FileName& name) {
  if (state_ == State::unnamed) {
    const int result = ::linkat(AT_FDCWD, os::path_of(fd()).c_str(), name.directory(),
                                name.leaf().c_str(), AT_SYMLINK_FOLLOW);
    return result == 0 ? 0 : errno;
  }
  const FileName& now = state_ == State::temporary ? temporary_name_ : name_;
  if (::renameat2(now.directory(), now.leaf().c_str(), name.directory(), name.leaf().c_str(),
                  RENAME_NOREPLACE) == 0) {
    return 0;
  }
  if (errno != EINVAL && errno != ENOSYS) return errno;
  // NFS and some others lack that flag.
  return name.status() ? EEXIST : rename_over(now, name);
}

void Destination::mark_published() {
  state_ = State::published;
  if (!document_ && !named_fd_) named_fd_ = open_existing(name_, O_PATH);
}

struct stat Destination::status() const {
  struct stat own {};
  ::fstat(fd(), &own);
  return own;
}

bool Destination::is_removed() const {
  const bool had_name = state_ == State::published || state_ == State::taken_over;
  return had_name && !is_anonymous_ && status().st_nlink == 0;
}

std::optional<FileName> Destination::locate() const {
  const struct stat own = status();
  if (is_anonymous_ || name_.names(own)) return name_;
  std::error_code ignored;
  FileName moved(std::filesystem::read_symlink(os::path_of(named_fd_.get()), ignored));
  if (!moved.names(own)) return std::nullopt;
  return moved;
}

void Destination::close() {
  // A child that the process has forked may share the descriptor, and would keep the lock alive.
  struct flock lock = live_lock(F_UNLCK);
  if (fd_ && !is_stream()) ::fcntl(fd(), F_OFD_SETLK, &lock);
  fd_.reset();
  named_fd_.reset();
}

void Destination::throw_unwritable(const std::string& path, int error) const {
  const std::string action = "cannot write " + os::quote(path);
  std::string fix = error == EFBIG ? "raise `ulimit -f`" : error == EMFILE ? "" : fix_;
  errno = error;
  os::throw_errno(action, std::move(fix));
}

void Destination::throw_live(const FileName& name) const {
  throw Error(ErrorKind::resources,
              os::quote(name.path()) + " is being written by another recording",
              "stop that one first, or " + fix_, EBUSY);
}

void write_whole_file(const std::string& path, format::Bytes bytes,
                      Destination::Document document) {
  Destination file(path, std::move(document));
  file.write(bytes);
  file.publish();
}

}  // namespace collect::perfdata
