#pragma once

#include <collect/error.h>
#include <collect/ids.h>

#include <string>
#include <string_view>

#include "os/text.h"

namespace collect::tool {

inline constexpr int kExitUsage = 2;
inline constexpr int kExitFailure = 125;

/// What collect says on standard error.
class Console {
 public:
  explicit Console(bool quiet = false, bool shows_status = true);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { clear_status(); }

  /// Whether there is a terminal to show a status on.
  [[nodiscard]] bool live() const { return live_; }
  /// One line, which the next one replaces.
  void status(std::string_view line);
  void note(std::string_view text);
  void print(std::string_view text);
  /// Even when quiet.
  void error(const Error& error);

 private:
  void clear_status();

  bool quiet_;
  bool live_;
  /// The process that made this, which keeps the terminal if an engine is forked from it.
  Tid job_;
  bool status_shown_ = false;
};

using os::format_count;

}  // namespace collect::tool
