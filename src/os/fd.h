#pragma once

#include <collect/error.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <utility>

namespace collect::os {

/// Owns a file descriptor, or none.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    if (this != &other) {
      reset();
      fd_ = std::exchange(other.fd_, -1);
    }
    return *this;
  }
  ~Fd() { reset(); }

  /// On failure the result is empty, and errno is set.
  static Fd open(const std::string& path, int flags, int dir = AT_FDCWD, mode_t mode = 0) {
    return Fd(::openat(dir, path.c_str(), flags | O_CLOEXEC, mode));
  }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

  /// Keeps errno, so that cleaning up does not hide the failure that caused it.
  void reset() noexcept {
    if (fd_ < 0) return;
    const int error = errno;
    ::close(std::exchange(fd_, -1));
    errno = error;
  }

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd read;
  Fd write;
};

Pipe make_pipe();

std::string error_text(int error);

/// The kind of failure that an errno usually stands for.
ErrorKind kind_of(int error);

/// Throws an Error that reads "`action`: " and errno's text.
[[noreturn]] void throw_errno(std::string_view action, std::string fix = {});

}  // namespace collect::os
