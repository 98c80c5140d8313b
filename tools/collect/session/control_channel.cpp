#include "session/control_channel.h"

#include <collect/error.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "os/poll_set.h"
#include "os/text.h"

namespace collect::tool {
namespace {

os::Fd open_control_fifo(const std::string& path) {
  // Open for writing too, so that it neither waits for a peer nor reaches its end when one leaves.
  os::Fd fd = os::Fd::open(path, O_RDWR | O_NONBLOCK);
  struct stat status {};
  if (!fd || ::fstat(fd.get(), &status) != 0) {
    os::throw_errno("cannot open the control FIFO " + os::quote(path),
                    errno == ENOENT ? "create it with mkfifo" : "");
  }
  if (!S_ISFIFO(status.st_mode))
    throw Error(ErrorKind::io, os::quote(path) + " is not a FIFO", "create it with mkfifo");
  return fd;
}

/// `access` is O_RDONLY or O_WRONLY.
int checked_descriptor(std::string_view text, int access) {
  const int fd = os::parse_integer<int>(text).value_or(-1);
  const int flags = ::fcntl(fd, F_GETFL);
  if (flags < 0 || ((flags & O_ACCMODE) != access && (flags & O_ACCMODE) != O_RDWR)) {
    throw UsageError("--control: " + os::quote(text) + " is not a descriptor that is open for " +
                     (access == O_RDONLY ? "reading" : "writing"));
  }
  return fd;
}

os::Fd copy_control_descriptor(int fd) {
  os::Fd copy(::fcntl(fd, F_DUPFD_CLOEXEC, 0));
  if (!copy) os::throw_errno("cannot copy the control descriptor");
  return copy;
}

}  // namespace

ControlChannel::ControlChannel(const std::string& description) {
  const std::string_view text = description;
  const std::size_t colon = std::min(text.find(':'), text.size());
  const std::string kind = os::lower_case(os::trim(text.substr(0, colon)));
  const auto ends = os::split_list(text.substr(std::min(colon + 1, text.size())));
  if ((kind != "fifo" && kind != "fd") || ends.empty() || ends.size() > 2) {
    throw UsageError("--control: bad channel " + os::quote(description),
                     "write fifo:CTL[,ACK] or fd:CTL[,ACK]");
  }
  const bool has_answers = ends.size() == 2;
  if (kind == "fifo") {
    commands_ = open_control_fifo(std::string(ends[0]));
    if (has_answers) answers_ = open_control_fifo(std::string(ends[1]));
    return;
  }
  // Check both first: the copy of one could take the number of another that is closed.
  const int commands = checked_descriptor(ends[0], O_RDONLY);
  if (has_answers) answers_ = copy_control_descriptor(checked_descriptor(ends[1], O_WRONLY));
  commands_ = copy_control_descriptor(commands);
}

std::vector<std::string> ControlChannel::read_commands() {
  std::array<char, 4096> chunk{};
  const ssize_t got = ::read(fd(), chunk.data(), chunk.size());
  if (got < 0 && (errno == EAGAIN || errno == EINTR)) return {};
  if (got <= 0) commands_.reset();
  unfinished_.append(chunk.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  std::ranges::replace_if(
      unfinished_, [](char c) { return c == '\0' || c == '\r'; }, '\n');

  // perf also takes a command that ends where the data does, and some clients rely on it.
  pollfd more{fd(), POLLIN, 0};
  const bool complete = !os::poll({&more, 1}, {}) || unfinished_.size() > 2 * chunk.size();
  auto lines = os::split(unfinished_, '\n');
  std::string rest(complete ? "" : lines.back());
  if (!complete) lines.pop_back();
  std::vector<std::string> commands;
  for (const std::string_view line : lines) {
    if (!os::trim(line).empty()) commands.emplace_back(os::trim(line));
  }
  unfinished_ = std::move(rest);
  return commands;
}

void ControlChannel::acknowledge() const {
  constexpr std::array<char, 5> kAck = {'a', 'c', 'k', '\n', '\0'};
  // A peer that never reads its answers must not hold us up.
  pollfd writable{answers_.get(), POLLOUT, 0};
  if (answers_ && os::poll({&writable, 1}, {})) {
    [[maybe_unused]] const ssize_t ignored = ::write(answers_.get(), kAck.data(), kAck.size());
  }
}

}  // namespace collect::tool
