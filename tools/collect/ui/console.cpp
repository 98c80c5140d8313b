#include "ui/console.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <utility>

#include "format/bytes.h"
#include "os/files.h"
#include "os/procfs.h"
#include "os/units.h"
#include "ui/bounded_write.h"
#include "ui/flag_names.h"

namespace collect::tool {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

bool stop_signals_are_blocked() {
  sigset_t blocked;
  ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  return sigismember(&blocked, SIGTERM) == 1;
}

bool has_capable_terminal() {
  const char* kind = ::secure_getenv("TERM");
  return ::isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace

Console::Console(bool quiet, bool shows_status)
    : quiet_(quiet), live_(!quiet && shows_status && has_capable_terminal()), job_{::getpid()} {}

// Write errors are ignored throughout: a closed standard error is no reason to give up a recording.
void Console::say(std::string_view text) {
  if (!stop_signals_are_blocked()) {
    os::write_all(STDERR_FILENO, format::bytes_of(text));
    return;
  }
  if (backlog_.size() < kMiB) backlog_ += text;
  write_backlog();
}

void Console::write_backlog() {
  std::string_view rest = backlog_;
  if (write_what_fits(STDERR_FILENO, rest) != 0) rest = {};
  backlog_.erase(0, backlog_.size() - rest.size());
}

void Console::finish() {
  clear_status();
  write_unless_stalled(STDERR_FILENO, std::exchange(backlog_, {}));
}

void Console::status(std::string_view line) {
  if (!live_ || has_backlog()) return;
  // A job in the background must not write over what is being typed.
  if (os::thread_activity(job_).value_or(os::Activity{}).in_background) return;
  winsize window{};
  if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0) {
    line = line.substr(0, window.ws_col - 1U);
  }
  // The cursor goes back, so that the command's own output covers the line instead of following it.
  say(fmt::format("{}{}\r", kClearLine, line));
  status_shown_ = true;
}

void Console::clear_status() {
  if (std::exchange(status_shown_, false)) say(kClearLine);
}

void Console::note(std::string_view text) {
  print(fmt::format("collect: {}\n", with_flag_names(text)));
}

void Console::warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    if (!warning.empty()) note("warning: " + warning);
  }
}

void Console::print(std::string_view text) {
  clear_status();
  if (!quiet_) say(text);
}

void Console::error(const Error& error) {
  clear_status();
  say(fmt::format("collect: error: {}\n", with_flag_names(error.what())));
  if (!error.fix().empty()) say(fmt::format("collect: fix: {}\n", with_flag_names(error.fix())));
}

}  // namespace collect::tool
