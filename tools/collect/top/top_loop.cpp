#include "top/top_loop.h"

#include <climits>

#include "format/bytes.h"
#include "os/files.h"
#include "os/scheduling.h"

namespace collect::tool {
namespace {

using Role = os::PollSet::Role;

constexpr std::chrono::milliseconds kStopCheckInterval{250};

bool stop_signal_is_pending() {
  sigset_t waiting;
  ::sigpending(&waiting);
  return sigismember(&waiting, SIGINT) || sigismember(&waiting, SIGTERM) ||
         sigismember(&waiting, SIGHUP);
}

sigset_t set_of(std::initializer_list<int> numbers) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : numbers) sigaddset(&signals, number);
  return signals;
}

/// What the last view says about the end of the run. Empty if the view closes instead.
std::string end_message_for(StopReason reason) {
  switch (reason) {
    case StopReason::targets_exited: return "Every target has exited";
    case StopReason::command_exited: return "The command has exited";
    case StopReason::duration: return "The time is up";
    case StopReason::requested: return "Sampling was stopped";
    default: return {};
  }
}

}  // namespace

TopLoop::TopLoop(analysis::HotSpots& spots, const TopSettings& settings)
    : spots_(spots), settings_(settings), view_(settings.rows, settings.with_periods) {
  if (!settings.plain && RedirectedTerminal::available()) terminal_.emplace();
}

TopLoop::~TopLoop() {
  reason_ = StopReason::error;
  session_end_.signal();
  close();
}

void TopLoop::start() {
  poll_.add(spots_.fd(), Role::foreign);
  poll_.add(session_end_.fd(), Role::foreign);
  if (terminal_) {
    poll_.add(terminal_->text_fd(), Role::foreign);
    poll_.add(terminal_signals_.emplace(set_of({SIGWINCH, SIGTSTP})).fd(), Role::foreign);
  }
  thread_ = std::thread([this] { run(); });
}

void TopLoop::session_ended(StopReason reason) {
  reason_ = reason;
  session_end_.signal();
  if (end_message_for(reason).empty()) close();
}

void TopLoop::close() {
  if (thread_.joinable()) thread_.join();
  terminal_.reset();
}

void TopLoop::finish() {
  close();
  if (failure_) std::rethrow_exception(failure_);
}

void TopLoop::run() {
  ::pthread_setname_np(::pthread_self(), "collect/view");
  os::leave_realtime();
  // Even after a failure the loop runs until the session ends. It drains the pipe that holds the
  // command's output, and the command would block if that pipe filled up.
  while (!ended_ || !quitting_) {
    try {
      bool changed = false;
      const auto ready = poll_.wait(Clock::duration::max() / 2);
      // A copy, because a handler may add to the poll set, which owns `ready`.
      for (const auto& each : std::vector(ready.begin(), ready.end())) changed |= handle(each);
      if (changed && screen_) {
        screen_->draw(view_.lines(screen_->width(), screen_->height(), terminal_->last_line()));
      }
    } catch (const std::exception&) {
      if (!failure_) failure_ = std::current_exception();
      quit();
    }
  }
}

bool TopLoop::handle(const os::PollSet::Ready& ready) {
  if (ready.fd == spots_.fd()) {
    on_snapshots();
  } else if (ready.fd == session_end_.fd()) {
    on_end();
  } else if (timer_ && ready.fd == timer_->fd()) {
    if (timer_->clear()) spots_.request_snapshot();
    timer_fired_ = true;
    return false;
  } else if (terminal_ && ready.fd == terminal_->text_fd()) {
    terminal_->read_text();
    return false;
  } else if (terminal_ && ready.fd == terminal_->input()) {
    if (ready.hung_up) quit();
    while (const auto key = screen_ ? screen_->next_key() : std::nullopt) {
      if (!view_.press(*key)) quit();
    }
  } else {
    if (terminal_signals_) on_signals(*terminal_signals_);
    if (stop_signals_) on_signals(*stop_signals_);
  }
  return true;
}

void TopLoop::on_snapshots() {
  while (auto snapshot = spots_.take_snapshot()) show(std::move(*snapshot));
}

void TopLoop::show(analysis::HotSpots::Snapshot snapshot) {
  warnings_ = snapshot.warnings;
  if (quitting_) return;
  // The screen is opened only with the first snapshot, when the events are known to work. An error
  // in the options is then printed without the screen flashing first.
  if (!timer_) {
    timer_.emplace().set(settings_.refresh, settings_.refresh);
    poll_.add(timer_->fd(), Role::foreign);
    if (terminal_) {
      screen_.emplace(*terminal_);
      poll_.add(terminal_->input(), Role::source);
    }
  }
  if (terminal_) {
    view_.show(std::move(snapshot));
  } else if (timer_fired_ || snapshot.last) {
    print(snapshot);
  }
}

void TopLoop::on_signals(const SignalQueue& queue) {
  while (const auto signal = queue.next()) {
    const auto number = static_cast<int>(signal->ssi_signo);
    if (number == SIGINT || number == SIGTERM || number == SIGHUP) quit();
    if (number == SIGWINCH && screen_) screen_->fit_to_terminal();
    if (number == SIGTSTP && screen_) screen_->suspend();
  }
}

void TopLoop::on_end() {
  session_end_.clear();
  const bool first = !std::exchange(ended_, true);
  on_snapshots();
  if (timer_) poll_.remove(timer_->fd(), Role::foreign);
  const std::string end_message = end_message_for(reason_);
  if (!screen_ || end_message.empty()) return quit();
  view_.set_end_message(end_message);
  if (first) poll_.add(stop_signals_.emplace(recording_signals()).fd(), Role::foreign);
}

void TopLoop::print(const analysis::HotSpots::Snapshot& snapshot) {
  std::string text;
  for (const analysis::HotSpots::Event& event : snapshot.events) {
    text += text::event_line(event, snapshot.elapsed) + '\n';
    for (const std::string& line : text::cpu_lines(event, 80, SIZE_MAX)) text += line + '\n';
    const analysis::HotRows rows = analysis::choose_rows(event, settings_.rows, settings_.entries);
    for (const std::string& line : text::table_lines(event, rows, settings_.with_periods))
      text += line + '\n';
    text += '\n';
  }
  for (std::size_t at = 0; at < text.size(); at += PIPE_BUF) {
    // PIPE_BUF bytes after POLLOUT cannot block, so a stalled reader does not hold up a stop.
    for (pollfd room{STDOUT_FILENO, POLLOUT, 0}; !os::poll({&room, 1}, kStopCheckInterval);) {
      if (reason_ == StopReason::signal || stop_signal_is_pending()) return quit();
    }
    errno = os::write_all(STDOUT_FILENO, format::bytes_of(text.substr(at, PIPE_BUF)));
    if (errno == EPIPE) return quit();
    if (errno != 0) os::throw_errno("cannot write the output");
  }
}

void TopLoop::quit() {
  if (std::exchange(quitting_, true)) return;
  if (terminal_) poll_.remove(terminal_->input(), Role::source);
  screen_.reset();
  if (ended_) return;
  // The session then ends the command, as it does for any other stop.
  stopped_the_run_ = true;
  ::kill(::getpid(), SIGTERM);
}

}  // namespace collect::tool
