#pragma once

#include <csignal>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "os/fd.h"

struct screen;

namespace collect::tool {

/// Keeps the terminal for the view alone. While this lives, standard input is /dev/null, and
/// standard output and error go to a pipe, so that neither collect nor its command writes over the
/// view. The last 64 KiB from the pipe are printed when this is destroyed. The main thread makes
/// and destroys it, and in between only `collect/view` uses it.
class RedirectedTerminal {
 public:
  /// Whether standard input and output are a terminal that can show a view.
  static bool available();

  RedirectedTerminal();
  RedirectedTerminal(const RedirectedTerminal&) = delete;
  RedirectedTerminal& operator=(const RedirectedTerminal&) = delete;
  ~RedirectedTerminal();

  [[nodiscard]] int input() const { return input_.get(); }
  [[nodiscard]] int output() const { return output_.get(); }

  /// Polls readable when there is text to `read_text`.
  [[nodiscard]] int text_fd() const { return text_pipe_.read.get(); }
  void read_text();
  /// The last line that was written to the pipe, made printable.
  [[nodiscard]] std::string last_line() const;

 private:
  os::Fd input_;
  os::Fd output_;
  /// Empty if standard error was no terminal, and so was left alone.
  os::Fd errors_;
  os::Pipe text_pipe_;
  std::string text_;
  bool text_was_cut_ = false;
};

/// A full-screen view through ncurses, used by `collect/view` alone. The terminal is restored when
/// this is destroyed, and also if a signal kills the process.
class Screen {
 public:
  struct Line {
    std::string text;
    bool highlighted = false;
  };
  /// Keys that are not listed here are given as their byte.
  enum Key { kEscape = 27, kEnter = 256, kErase, kUp, kDown, kPageUp, kPageDown, kHome, kOther };

  explicit Screen(const RedirectedTerminal& terminal);
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  [[nodiscard]] std::size_t width() const;
  [[nodiscard]] std::size_t height() const;
  void draw(const std::vector<Line>& lines);
  /// Does not block: returns nothing if no key is waiting.
  std::optional<int> next_key();
  void fit_to_terminal();
  /// Gives the terminal back and stops the process. Returns when it is continued.
  void suspend();

 private:
  using File = std::unique_ptr<FILE, int (*)(FILE*)>;

  void restore_on_fatal_signals();

  File input_;
  File output_;
  screen* screen_ = nullptr;
  std::vector<std::pair<int, struct sigaction>> old_actions_;
};

}  // namespace collect::tool
