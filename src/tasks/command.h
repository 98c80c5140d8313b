#pragma once

#include <collect/error.h>
#include <collect/ids.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/fd.h"

namespace collect::tasks {

/// The command could not be executed.
class LaunchError : public Error {
 public:
  LaunchError(const std::string& cause, std::string fix, int exit_status, int error_number = 0)
      : Error(os::kind_of(error_number), cause, std::move(fix), error_number),
        exit_status_(exit_status) {}

  /// As a shell gives it: 127 if it was not found, or else 126.
  [[nodiscard]] int exit_status() const { return exit_status_; }

 private:
  int exit_status_;
};

/// A child that waits before exec, so that events can be opened on it. Create it before changing
/// the process's priority, affinity, limits or signals, and the command keeps the original ones.
class Command {
 public:
  /// With `stdout_to_stderr`, the command's output stays out of a recording on standard output.
  /// The child calls `prepare` first, which may make only async-signal-safe calls.
  Command(std::vector<std::string> words, bool stdout_to_stderr,
          const std::function<void()>& prepare = {});
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  /// Ends and reaps the child, if it is ours and still there.
  ~Command();

  [[nodiscard]] Pid pid() const { return pid_; }
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Lets it exec, and returns once it has. Throws LaunchError.
  void launch();
  void signal(int number) const;

  /// Its wait status if it has ended. It stays a zombie, so its pid cannot be given to another.
  [[nodiscard]] std::optional<int> poll_status() const;

 private:
  std::string name_;
  Pid pid_{};
  os::Fd channel_;
};

/// What a shell would report for a wait status.
int shell_status(int wait_status);

/// Whether `Command` would find an executable file of that name.
bool is_program(const std::string& name);

}  // namespace collect::tasks
