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
  analysis::HotChoice rows;
  bool with_periods = false;
  /// How many functions each plain snapshot lists.
  std::size_t entries = 20;
  bool plain = false;
};

/// Shows a session's hot spots. The main thread calls the public methods. All drawing and printing
/// happens on the thread `collect/view`, so that a slow terminal never holds up the stream. That
/// thread's poll set waits for snapshots, the refresh timer, the keys and the terminal's signals.
class TopLoop {
 public:
  /// Construct this before the session starts, so that the command does not inherit the terminal.
  TopLoop(analysis::HotSpots& spots, const TopSettings& settings);
  TopLoop(const TopLoop&) = delete;
  TopLoop& operator=(const TopLoop&) = delete;
  ~TopLoop();

  [[nodiscard]] bool has_terminal() const { return terminal_.has_value(); }

  void start();
  /// After a signal or an error, the view is closed before this returns. If the run ended by
  /// itself, the last view stays until the user quits.
  void session_ended(StopReason reason);
  /// Waits until the view is closed, and rethrows any exception from the view's thread.
  void finish();

  /// Call these two only after `finish`. `stopped_the_run` is true if quitting the view ended the
  /// run.
  [[nodiscard]] bool stopped_the_run() const { return stopped_the_run_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void run();
  /// Returns whether the screen needs drawing.
  bool handle(const os::PollSet::Ready& ready);
  void on_snapshots();
  void show(analysis::HotSpots::Snapshot snapshot);
  void on_signals(const SignalQueue& queue);
  void on_end();
  void print(const analysis::HotSpots::Snapshot& snapshot);
  void quit();
  void close();

  analysis::HotSpots& spots_;
  TopSettings settings_;
  std::optional<RedirectedTerminal> terminal_;
  std::optional<Screen> screen_;
  TopView view_;
  os::PollSet poll_;
  std::optional<os::Timer> timer_;
  std::optional<SignalQueue> terminal_signals_;
  /// Made only when the session has ended, since until then the session handles these signals.
  std::optional<SignalQueue> stop_signals_;
  os::EventFd session_end_;
  std::atomic<StopReason> reason_ = StopReason::error;
  bool timer_fired_ = false;
  bool ended_ = false;
  bool quitting_ = false;
  bool stopped_the_run_ = false;
  std::vector<std::string> warnings_;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace collect::tool
