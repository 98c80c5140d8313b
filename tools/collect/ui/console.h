#pragma once

#include <collect/error.h>
#include <collect/ids.h>

#include <string>
#include <string_view>
#include <vector>

#include "os/text.h"

namespace collect::tool {

inline constexpr int kExitUsage = 2;
inline constexpr int kExitFailure = 125;

/// Prints notes, errors and the status line on standard error, from the main thread.
///
/// A run must answer signals even if nobody reads standard error. So once the stop signals are
/// blocked, text that does not fit waits in a bounded backlog instead of blocking the caller.
class Console {
 public:
  explicit Console(bool quiet = false, bool shows_status = true);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { finish(); }

  /// Whether there is a terminal to show a status on.
  [[nodiscard]] bool live() const { return live_; }
  /// Shows one line, which the next status or message replaces.
  void status(std::string_view line);
  void note(std::string_view text);
  /// A note for each warning that is not empty.
  void warn(const std::vector<std::string>& warnings);
  void print(std::string_view text);
  /// Prints even when quiet.
  void error(const Error& error);

  /// While there is a backlog, call `write_backlog` whenever standard error polls writable.
  [[nodiscard]] bool has_backlog() const { return !backlog_.empty(); }
  void write_backlog();
  /// Removes the status line and writes the backlog, which is dropped if standard error stalls.
  void finish();

 private:
  void say(std::string_view text);
  void clear_status();

  bool quiet_;
  bool live_;
  /// The process that made this, which keeps the terminal if an engine is forked from it.
  Tid job_;
  bool status_shown_ = false;
  std::string backlog_;
};

using os::format_count;

}  // namespace collect::tool
