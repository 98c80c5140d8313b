#include "session/front.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include "session/signals.h"
#include "ui/console.h"

namespace collect::tool {
namespace {

/// Ctrl-Z reaches only the terminal's session, so the front stops the engine, then itself, and
/// continues the engine when the shell continues the front.
void suspend_with(pid_t engine) {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTSTP);
  ::kill(engine, SIGSTOP);
  ::kill(::getpid(), SIGTSTP);
  ::pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
  ::pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  ::kill(engine, SIGCONT);
}

/// The front's loop. Returns the engine's exit status.
int relay_signals(pid_t engine, const tasks::Command* command) {
  sigset_t signals = recording_signals();
  sigaddset(&signals, SIGTSTP);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  for (;;) {
    int status = 0;
    if (::waitpid(engine, &status, WNOHANG) == engine) return tasks::shell_status(status);
    if (const auto ended = command != nullptr ? command->poll_status() : std::nullopt) {
      ::sigqueue(engine, command_exit_signal(), {*ended});
      command = nullptr;
    }
    const int number = ::sigwaitinfo(&signals, nullptr);
    if (number == SIGTSTP) {
      suspend_with(engine);
    } else if (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGUSR2) {
      ::kill(engine, number);
    }
  }
}

}  // namespace

std::optional<int> fork_engine(const tasks::Command* command,
                               const std::function<void()>& close_engine_fds) {
  const pid_t front = ::getpid();
  const pid_t engine = ::fork();
  if (engine < 0) os::throw_errno("cannot start the engine's process");
  if (engine > 0) {
    close_engine_fds();
    return relay_signals(engine, command);
  }
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != front) ::_exit(kExitFailure);
  ::setsid();
  return std::nullopt;
}

}  // namespace collect::tool
