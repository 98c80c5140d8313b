#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace collect {

/// The class of a failure, for a program that must react to it without reading the message.
enum class ErrorKind {
  other,
  /// The request itself is wrong. Every `UsageError` has this kind.
  usage,
  /// This user, or this process under its security policy, may not do it.
  permission,
  /// A file, task, cgroup or CPU does not exist.
  not_found,
  /// This kernel or hardware cannot do it.
  unsupported,
  /// Memory, locked memory, descriptors, threads, counters or disk space have run out.
  resources,
  /// A read or write failed.
  io,
  /// A recording is damaged, or is no recording.
  damaged,
};

/// What the library throws. `what()` names the cause; `fix()` says what to do, and may be empty.
/// Both name a setting by its member in backquotes, such as `Resources::ring_bytes`.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause, std::string fix = {})
      : Error(ErrorKind::other, cause, std::move(fix)) {}
  Error(ErrorKind kind, const std::string& cause, std::string fix = {}, int error_number = 0)
      : std::runtime_error(cause), fix_(std::move(fix)), kind_(kind), error_number_(error_number) {}

  [[nodiscard]] const std::string& fix() const noexcept { return fix_; }
  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }
  /// The errno of the system call that failed; 0 if none did.
  [[nodiscard]] int error_number() const noexcept { return error_number_; }

 private:
  std::string fix_;
  ErrorKind kind_;
  int error_number_;
};

/// The request itself is wrong, such as a misspelt event or options that contradict each other.
class UsageError : public Error {
 public:
  explicit UsageError(const std::string& cause, std::string fix = {})
      : Error(ErrorKind::usage, cause, std::move(fix)) {}
};

}  // namespace collect
