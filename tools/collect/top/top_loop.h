#pragma once

#include <collect/summary.h>

#include <thread>

#include "os/poll_set.h"
#include "os/timer.h"
#include "session/signals.h"
#include "top/top_view.h"

namespace collect::tool {

struct TopSettings {
  std::chrono::milliseconds refresh{1000};
  analysis::HotOrder order = analysis::HotOrder::self;
  /// In each plain snapshot.
  std::size_t entries = 20;
  bool plain = false;
};

/// Shows a session's hot spots from a thread of its own, on which one poll set waits for the
/// stream's pictures, the refresh timer, the keys and the terminal's signals.
class TopLoop {
 public:
  /// Make it before the session, whose command must not get the terminal.
  TopLoop(analysis::HotSpots& spots, const TopSettings& settings);
  TopLoop(const TopLoop&) = delete;
  TopLoop& operator=(const TopLoop&) = delete;
  ~TopLoop();

  [[nodiscard]] bool has_terminal() const { return terminal_.has_value(); }

  void start();
  /// A run that was stopped closes the view before this returns. One that ended leaves it open.
  void session_ended(StopReason reason);
  /// Waits until the view is closed, and throws what made it fail.
  void finish();

  /// For after `finish`.
  [[nodiscard]] bool stopped_the_run() const { return stopped_the_run_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void run();
  /// Returns whether the screen needs drawing.
  bool handle(const os::PollSet::Ready& ready);
  void on_picture();
  void on_signals(const SignalQueue& queue);
  void on_end();
  void print(const analysis::HotSpots::Picture& picture);
  void quit();
  void close();

  analysis::HotSpots& spots_;
  TopSettings settings_;
  std::optional<BorrowedTerminal> terminal_;
  std::optional<Screen> screen_;
  TopView view_;
  os::PollSet poll_;
  std::optional<os::Timer> timer_;
  std::optional<SignalQueue> terminal_signals_;
  /// The session takes these for as long as it runs.
  std::optional<SignalQueue> stop_signals_;
  os::EventFd end_bell_;
  std::atomic<StopReason> reason_ = StopReason::error;
  bool asked_ = false;
  bool ended_ = false;
  bool quitting_ = false;
  bool stopped_the_run_ = false;
  std::vector<std::string> warnings_;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace collect::tool
