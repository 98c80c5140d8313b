#include "top/top_terminal.h"

#include <collect/error.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <array>
#include <clocale>

#include "format/bytes.h"
#include "os/files.h"
#include "os/text.h"

// curses.h comes last and without its macros, which would take over names such as `erase`.
#define NCURSES_NOMACROS
#include <curses.h>
#include <termcap.h>

namespace collect::tool {
namespace {

constexpr std::size_t kKeptTextBytes = 65536;

os::Fd copy_of(int fd) {
  os::Fd copy(::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!copy) os::throw_errno("cannot use the terminal");
  return copy;
}

FILE* stream_for(int fd, const char* mode) {
  FILE* stream = ::fdopen(::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), mode);
  if (stream == nullptr) os::throw_errno("cannot use the terminal");
  return stream;
}

/// What a signal handler needs to restore the terminal, since it cannot call ncurses.
struct SavedTerminal {
  int fd;
  termios modes;
  std::array<char, 256> codes;
  std::size_t size;
};

SavedTerminal& saved_terminal() {
  static SavedTerminal state;
  return state;
}

void restore_terminal_and_die(int number) {
  const SavedTerminal& state = saved_terminal();
  [[maybe_unused]] const ssize_t written = ::write(state.fd, state.codes.data(), state.size);
  ::tcsetattr(state.fd, TCSANOW, &state.modes);
  ::raise(number);
}

}  // namespace

bool RedirectedTerminal::available() {
  const char* kind = ::secure_getenv("TERM");
  return ::isatty(STDIN_FILENO) != 0 && ::isatty(STDOUT_FILENO) != 0 && kind != nullptr &&
         ::tgetent(nullptr, kind) == 1 && ::tigetstr("cup") != nullptr;
}

RedirectedTerminal::RedirectedTerminal()
    : input_(copy_of(STDIN_FILENO)), output_(copy_of(STDOUT_FILENO)), text_pipe_(os::make_pipe()) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread yet.
  std::setlocale(LC_CTYPE, "");
  if (::isatty(STDERR_FILENO) != 0) errors_ = copy_of(STDERR_FILENO);
  ::fcntl(text_fd(), F_SETFL, O_NONBLOCK);
  ::dup2(os::Fd::open("/dev/null", O_RDONLY).get(), STDIN_FILENO);
  ::dup2(text_pipe_.write.get(), STDOUT_FILENO);
  if (errors_) ::dup2(text_pipe_.write.get(), STDERR_FILENO);
}

RedirectedTerminal::~RedirectedTerminal() {
  ::dup2(input(), STDIN_FILENO);
  ::dup2(output(), STDOUT_FILENO);
  if (errors_) ::dup2(errors_.get(), STDERR_FILENO);
  read_text();
  if (text_was_cut_)
    os::write_all(output(), format::bytes_of("collect: earlier output was dropped\n"));
  os::write_all(output(), format::bytes_of(text_));
}

void RedirectedTerminal::read_text() {
  std::array<char, kKeptTextBytes> chunk;
  const ssize_t got = ::read(text_fd(), chunk.data(), chunk.size());
  if (got > 0) text_.append(chunk.data(), static_cast<std::size_t>(got));
  if (text_.size() <= kKeptTextBytes) return;
  text_.erase(0, text_.size() - kKeptTextBytes);
  text_was_cut_ = true;
}

std::string RedirectedTerminal::last_line() const {
  const std::string_view text = os::trim(text_);
  return os::printable(text.substr(text.find_last_of("\r\n") + 1).substr(0, 1024));
}

Screen::Screen(const RedirectedTerminal& terminal)
    : input_(stream_for(terminal.input(), "r"), std::fclose),
      output_(stream_for(terminal.output(), "w"), std::fclose) {
  saved_terminal().fd = terminal.output();
  ::tcgetattr(terminal.output(), &saved_terminal().modes);
  screen_ = ::newterm(nullptr, output_.get(), input_.get());
  if (screen_ == nullptr) throw Error("cannot draw on this terminal", "use --stdio");
  restore_on_fatal_signals();
  ::cbreak();
  ::noecho();
  ::curs_set(0);
  ::keypad(stdscr, true);
  ::nodelay(stdscr, true);
  ::set_escdelay(25);
  ::typeahead(-1);
}

Screen::~Screen() {
  ::endwin();
  for (const auto& [number, action] : old_actions_) ::sigaction(number, &action, nullptr);
  ::delscreen(screen_);
}

void Screen::restore_on_fatal_signals() {
  std::string codes;
  for (const char* name : {"sgr0", "rmkx", "cnorm", "rmcup"}) {
    if (const char* code = ::tigetstr(name)) codes += code;
  }
  saved_terminal().size = codes.copy(saved_terminal().codes.data(), saved_terminal().codes.size());
  struct sigaction action {};
  action.sa_handler = restore_terminal_and_die;
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int number : {SIGQUIT, SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGUSR1, SIGALRM}) {
    struct sigaction old {};
    ::sigaction(number, nullptr, &old);
    if (old.sa_handler != SIG_DFL) continue;
    ::sigaction(number, &action, nullptr);
    old_actions_.emplace_back(number, old);
  }
}

std::size_t Screen::width() const { return static_cast<std::size_t>(::getmaxx(stdscr)); }
std::size_t Screen::height() const { return static_cast<std::size_t>(::getmaxy(stdscr)); }

void Screen::draw(const std::vector<Line>& lines) {
  ::werase(stdscr);
  for (std::size_t row = 0; row < std::min(lines.size(), height()); ++row) {
    ::wattrset(stdscr, static_cast<int>(lines[row].highlighted ? A_REVERSE : A_NORMAL));
    // Wide letters can spill into the next line, which is then written over whole.
    const std::string text = fmt::format("{0:<{1}.{1}}", lines[row].text, width());
    ::wmove(stdscr, static_cast<int>(row), 0);
    ::wclrtobot(stdscr);
    ::waddstr(stdscr, text.c_str());
  }
  ::wrefresh(stdscr);
}

std::optional<int> Screen::next_key() {
  switch (const int key = ::wgetch(stdscr)) {
    case ERR: return std::nullopt;
    case '\n':
    case KEY_ENTER: return kEnter;
    case '\b':
    case '\x7f':
    case KEY_BACKSPACE: return kErase;
    case KEY_UP: return kUp;
    case KEY_DOWN: return kDown;
    case KEY_PPAGE: return kPageUp;
    case KEY_NPAGE: return kPageDown;
    case KEY_HOME: return kHome;
    default: return key < KEY_MIN ? key : kOther;
  }
}

void Screen::fit_to_terminal() {
  winsize window{};
  if (::ioctl(::fileno(output_.get()), TIOCGWINSZ, &window) == 0 && window.ws_row > 0) {
    ::resize_term(window.ws_row, window.ws_col);
  }
  ::clearok(curscr, true);
}

void Screen::suspend() {
  ::endwin();
  ::raise(SIGSTOP);
  ::wrefresh(stdscr);
  fit_to_terminal();
}

}  // namespace collect::tool
