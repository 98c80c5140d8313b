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

/// Takes the standard descriptors that are terminals away from this process and its command, whose
/// text would spoil the view. The end of what they write is kept, and printed at the close.
class BorrowedTerminal {
 public:
  /// Whether standard input and output are a terminal that can show a view.
  static bool available();

  BorrowedTerminal();
  BorrowedTerminal(const BorrowedTerminal&) = delete;
  BorrowedTerminal& operator=(const BorrowedTerminal&) = delete;
  ~BorrowedTerminal();

  [[nodiscard]] int input() const { return input_.get(); }
  [[nodiscard]] int output() const { return output_.get(); }

  /// Polls readable when there is text to `gather`.
  [[nodiscard]] int text_fd() const { return text_pipe_.read.get(); }
  void gather();
  /// Printable.
  [[nodiscard]] std::string last_line() const;

 private:
  os::Fd input_;
  os::Fd output_;
  /// None if that was no terminal.
  os::Fd errors_;
  os::Pipe text_pipe_;
  std::string text_;
  bool cut_ = false;
};

/// A full-screen view. The terminal is restored when it goes, or if a signal kills the process.
class Screen {
 public:
  struct Line {
    std::string text;
    bool highlighted = false;
  };
  /// Any other key is its byte.
  enum Key { kEscape = 27, kEnter = 256, kErase, kUp, kDown, kPageUp, kPageDown, kHome, kOther };

  explicit Screen(const BorrowedTerminal& terminal);
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  [[nodiscard]] std::size_t width() const;
  [[nodiscard]] std::size_t height() const;
  void draw(const std::vector<Line>& lines);
  /// Nothing once none is waiting.
  std::optional<int> next_key();
  void fit_to_terminal();
  /// Gives the terminal back and stops the process. Returns when it is continued.
  void suspend();

 private:
  using File = std::unique_ptr<FILE, int (*)(FILE*)>;

  void guard_against_signals();

  File input_;
  File output_;
  screen* screen_ = nullptr;
  std::vector<std::pair<int, struct sigaction>> old_actions_;
};

}  // namespace collect::tool
