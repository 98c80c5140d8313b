#pragma once

#include <sys/types.h>

#include <csignal>
#include <deque>
#include <functional>
#include <string>

namespace collect::tool {

/// Runs the command of --on-output on one finished file after another. No call waits for it.
class OutputCommands {
 public:
  static constexpr std::size_t kMostWaiting = 16;

  /// `signal_mask` is for the commands. `note` is told of each file that a command fails on, or is
  /// not run for.
  OutputCommands(const std::string& command, const sigset_t& signal_mask,
                 std::function<void(const std::string&)> note);

  /// `path` is absolute, so that no command takes it for an option.
  void add(std::string path);
  /// Call this after each SIGCHLD.
  void reap();
  /// Sends the running command SIGTERM, and skips the files that wait.
  void give_up();
  void note_skipped(const std::string& path, std::string_view reason) const;

  [[nodiscard]] bool idle() const { return running_ == 0; }

 private:
  void start_next();

  std::string script_;
  sigset_t signal_mask_;
  std::function<void(const std::string&)> note_;
  std::deque<std::string> waiting_;
  pid_t running_ = 0;
  std::string running_path_;
};

}  // namespace collect::tool
