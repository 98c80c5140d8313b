#include "tasks/command.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "os/text.h"

namespace collect::tasks {
namespace {

[[noreturn]] void wait_and_exec(int channel, const std::vector<char*>& argv,
                                bool stdout_to_stderr) {
  char go = 0;
  if (TEMP_FAILURE_RETRY(::read(channel, &go, 1)) != 1) ::_exit(1);
  if (stdout_to_stderr) ::dup2(STDERR_FILENO, STDOUT_FILENO);
  ::execvp(argv[0], argv.data());
  const int error = errno;
  ::send(channel, &error, sizeof error, MSG_NOSIGNAL);
  ::_exit(1);
}

}  // namespace

Command::Command(std::vector<std::string> words, bool stdout_to_stderr,
                 const std::function<void()>& prepare)
    : name_(words.at(0)) {
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    os::throw_errno("cannot create a socket pair");
  }
  channel_ = os::Fd(ends[0]);
  const os::Fd far_end(ends[1]);
  const pid_t pid = ::fork();
  if (pid < 0) os::throw_errno("cannot start " + os::quote(name_));
  if (pid == 0) {
    if (prepare) prepare();
    channel_.reset();
    wait_and_exec(far_end.get(), argv, stdout_to_stderr);
  }
  pid_ = Pid{pid};
}

Command::~Command() {
  if (::waitpid(number(pid_), nullptr, WNOHANG) != 0) return;
  signal(SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(number(pid_), nullptr, 0));
}

void Command::launch() {
  if (::send(channel_.get(), "", 1, MSG_NOSIGNAL) != 1) {
    throw Error(ErrorKind::not_found, os::quote(name_) + " was ended before it could start");
  }
  // A successful exec closes the other end.
  int error = 0;
  if (TEMP_FAILURE_RETRY(::read(channel_.get(), &error, sizeof error)) <= 0) return;
  const bool missing = error == ENOENT || error == ENOTDIR;
  throw LaunchError(fmt::format("cannot run {}: {}", os::quote(name_), os::error_text(error)),
                    missing ? "check its name and PATH" : "check that it is an executable file",
                    missing ? 127 : 126, error);
}

void Command::signal(int number) const { ::kill(collect::number(pid_), number); }

std::optional<int> Command::poll_status() const {
  siginfo_t info{};
  if (::waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
      info.si_pid == 0) {
    return std::nullopt;
  }
  return info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : info.si_status;
}

int shell_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

bool is_program(const std::string& name) {
  const auto is_executable = [](const std::filesystem::path& path) {
    std::error_code missing;
    return std::filesystem::is_regular_file(path, missing) && ::access(path.c_str(), X_OK) == 0;
  };
  if (name.find('/') != std::string::npos) return is_executable(name);
  const char* const search = ::secure_getenv("PATH");
  return std::ranges::any_of(
      os::split(search != nullptr ? search : "/bin:/usr/bin", ':'),
      [&](std::string_view folder) { return is_executable(std::filesystem::path(folder) / name); });
}

}  // namespace collect::tasks
