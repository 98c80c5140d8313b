#include "session/output_commands.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cstring>

#include "os/fd.h"
#include "os/text.h"

namespace collect::tool {
namespace {

/// The file is the script's first argument, so the shell never parses its name.
std::string script_for(const std::string& command) {
  for (const char* argument : {"$1", "${1", "$@"}) {
    if (command.find(argument) != std::string::npos) return command;
  }
  // After a last semicolon, the file would be a command of its own.
  return command.substr(0, command.find_last_not_of("; \t") + 1) + R"( "$@")";
}

/// Returns 0 or errno. In a session of its own, the command is spared the terminal's Ctrl-C, and
/// cannot be stopped for asking the terminal a question.
int spawn_shell(std::string script, std::string path, const sigset_t& signal_mask, pid_t& pid) {
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  ::posix_spawnattr_setsigmask(&attributes, &signal_mask);
  std::array<std::string, 3> words = {"/bin/sh", "-c", "collect"};
  const std::array<char*, 6> argv = {words[0].data(), words[1].data(), script.data(),
                                     words[2].data(), path.data(),     nullptr};
  const int error = ::posix_spawn(&pid, argv[0], nullptr, &attributes, argv.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  return error;
}

}  // namespace

OutputCommands::OutputCommands(const std::string& command, const sigset_t& signal_mask,
                               std::function<void(const std::string&)> note)
    : script_(command.empty() ? "" : script_for(command)),
      signal_mask_(signal_mask),
      note_(std::move(note)) {}

void OutputCommands::add(std::string path) {
  if (script_.empty()) return;
  if (waiting_.size() == kMostWaiting) {
    note_skipped(waiting_.front(), fmt::format("{} newer files are waiting", kMostWaiting));
    waiting_.pop_front();
  }
  waiting_.push_back(std::move(path));
  start_next();
}

void OutputCommands::start_next() {
  for (; idle() && !waiting_.empty(); waiting_.pop_front()) {
    running_path_ = waiting_.front();
    if (::access(running_path_.c_str(), F_OK) != 0) {
      note_skipped(running_path_, "it was removed before its turn");
    } else if (const int error = spawn_shell(script_, running_path_, signal_mask_, running_)) {
      running_ = 0;
      note_(fmt::format("--on-output failed for {}: cannot run /bin/sh: {}",
                        os::quote(running_path_), os::error_text(error)));
    }
  }
}

void OutputCommands::reap() {
  int status = 0;
  if (idle() || ::waitpid(running_, &status, WNOHANG) == 0) return;
  running_ = 0;
  if (status != 0) {
    note_(fmt::format("--on-output failed for {}: {}", os::quote(running_path_),
                      WIFEXITED(status) ? fmt::format("exit status {}", WEXITSTATUS(status))
                                        : fmt::format("killed by signal {}", WTERMSIG(status))));
  }
  start_next();
}

void OutputCommands::give_up() {
  if (!idle()) {
    ::killpg(running_, SIGTERM);
    note_(fmt::format("--on-output failed for {}: it was sent SIGTERM, because collect was stopped",
                      os::quote(running_path_)));
  }
  for (const std::string& path : waiting_) note_skipped(path, "collect was stopped");
}

void OutputCommands::note_skipped(const std::string& path, std::string_view reason) const {
  if (script_.empty()) return;
  note_(fmt::format("--on-output skipped {}, because {}", os::quote(path), reason));
}

}  // namespace collect::tool
