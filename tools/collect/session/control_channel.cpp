#include "session/control_channel.h"

#include <collect/error.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "os/poll_set.h"
#include "os/text.h"

namespace collect::tool {
namespace {

os::Fd open_end(bool fifo, const std::string& name, int unusable_mode) {
  if (fifo) {
    // For writing too, so that it neither waits for a peer nor ends when one leaves.
    os::Fd fd = os::Fd::open(name, O_RDWR | O_NONBLOCK);
    struct stat status {};
    if (!fd || ::fstat(fd.get(), &status) != 0) {
      os::throw_errno("cannot open the control FIFO " + os::quote(name), "create it with mkfifo");
    }
    if (!S_ISFIFO(status.st_mode))
      throw Error(os::quote(name) + " is not a FIFO", "create it with mkfifo");
    return fd;
  }
  os::Fd fd(::fcntl(os::parse_integer<int>(name).value_or(-1), F_DUPFD_CLOEXEC, 256));
  if (!fd || (::fcntl(fd.get(), F_GETFL) & O_ACCMODE) == unusable_mode) {
    throw UsageError("--control: " + os::quote(name) +
                     " is not a descriptor that is open for that");
  }
  return fd;
}

}  // namespace

ControlChannel::ControlChannel(const std::string& description) {
  const bool fifo = description.starts_with("fifo:");
  const auto ends = os::split(std::string_view(description).substr(description.find(':') + 1), ',');
  if ((!fifo && !description.starts_with("fd:")) || ends.size() > 2) {
    throw UsageError("--control: bad channel " + os::quote(description),
                     "write fifo:CTL[,ACK] or fd:CTL[,ACK]");
  }
  commands_ = open_end(fifo, std::string(ends[0]), O_WRONLY);
  if (ends.size() == 2) answers_ = open_end(fifo, std::string(ends[1]), O_RDONLY);
}

std::vector<std::string> ControlChannel::read_commands() {
  std::array<char, 4096> chunk{};
  const ssize_t got = ::read(fd(), chunk.data(), chunk.size());
  if (got < 0 && (errno == EAGAIN || errno == EINTR)) return {};
  if (got <= 0) commands_.reset();
  unfinished_.append(chunk.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  std::replace(unfinished_.begin(), unfinished_.end(), '\0', '\n');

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
