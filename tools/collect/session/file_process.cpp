#include "session/file_process.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <climits>
#include <deque>
#include <filesystem>

#include "os/poll_set.h"
#include "os/text.h"
#include "session/cache_thread.h"
#include "session/output_commands.h"
#include "session/signals.h"
#include "ui/console.h"

namespace collect::tool {
namespace {

constexpr int kSocketFd = 3;
constexpr int kMapsFd = 4;

/// A stream's reader or a control channel's writer waits until every process has closed its end.
void keep_only(int socket, int maps) {
  socket = ::fcntl(socket, F_DUPFD, kMapsFd + 1);
  maps = ::fcntl(maps, F_DUPFD, kMapsFd + 1);
  ::dup3(socket, kSocketFd, O_CLOEXEC);
  ::dup3(maps, kMapsFd, O_CLOEXEC);
  ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO);
  // Standard output belongs to the recorded command, or to the summary.
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  ::closefrom(kMapsFd + 1);
}

void take_normal_priority() {
  // A session is an autogroup, with a fair share of its own. Among a thousand busy threads of the
  // same group, a few milliseconds of work would delay collect's exit by seconds.
  ::setsid();
  // collect itself may have been started by chrt or nice.
  const int policy = ::sched_getscheduler(0);
  const sched_param ordinary{};
  if (policy == SCHED_FIFO || policy == SCHED_RR) ::sched_setscheduler(0, SCHED_OTHER, &ordinary);
  if (::getpriority(PRIO_PROCESS, 0) < 0) ::setpriority(PRIO_PROCESS, 0, 0);
}

/// The process's event loop. Each file goes first to the cache's thread, and then to the command,
/// which may remove it.
class FileLoop {
 public:
  FileLoop(const FileJobOptions& options, const sigset_t& original_mask)
      : commands_(options.command, original_mask, [this](const std::string& text) { note(text); }) {
    if (options.cache_bytes == 0) return;
    try {
      cache_.emplace(options.cache_bytes, [this](const std::string& text) { note(text); });
    } catch (const Error& error) {
      note(fmt::format("keeping no binaries, because {}; {}", error.what(),
                       error.fix().empty() ? "-N leaves the cache alone" : error.fix()));
    }
  }

  /// Never returns, because the cache's thread may be in a long copy that nobody waits for.
  [[noreturn]] void run() {
    while (!ended_ || !uncached_.empty() || !commands_.idle()) {
      std::array<pollfd, 4> fds = {{{socket_.get(), POLLIN, 0},
                                    {maps_.get(), POLLIN, 0},
                                    {signals_.fd(), POLLIN, 0},
                                    {cache_ ? cache_->done().fd() : -1, POLLIN, 0}}};
      const auto& [socket, maps, signals, cached] = fds;
      os::poll(fds, std::chrono::hours(1));
      // A file's maps were sent before its name.
      read_maps();
      if (cached.revents != 0) on_cached();
      while (signals.revents != 0 && signals_.next()) commands_.reap();
      if (socket.revents != 0 && !read_message()) {
        give_up();
        break;
      }
    }
    send_file_message(socket_, FileMessage::done, {}, 0);
    std::_Exit(0);
  }

 private:
  struct File {
    std::string path;
    /// Someone may move the file at any moment.
    os::Fd fd;
  };

  void note(const std::string& text) const {
    send_file_message(socket_, FileMessage::note, text, 0);
  }

  void read_maps() {
    // Records are written whole, so what is read ends with a whole one if it empties the pipe.
    for (std::array<std::byte, 16384> chunk; maps_;) {
      const ssize_t got = ::read(maps_.get(), chunk.data(), chunk.size());
      if (got == 0) maps_.reset();
      if (got <= 0) break;
      records_.insert(records_.end(), chunk.begin(), chunk.begin() + got);
    }
    if (cache_) cache_->add_maps(records_);
    records_.clear();
  }

  /// Returns false once the socket is closed.
  bool read_message() {
    const ReceivedFileMessage message = receive_file_message(socket_);
    if (message.state != ReceivedFileMessage::State::received) {
      return message.state == ReceivedFileMessage::State::none_yet;
    }
    if (message.kind == FileMessage::run && cache_) cache_->begin_run(message.text);
    if (message.kind == FileMessage::maps_dropped && cache_) cache_->note_dropped_maps();
    if (message.kind == FileMessage::file) add(message.text);
    if (message.kind == FileMessage::end) ended_ = true;
    return true;
  }

  void add(const std::string& name) {
    std::error_code ignored;
    std::string path = std::filesystem::absolute(name, ignored);
    if (!cache_) return commands_.add(std::move(path));
    if (uncached_.size() > OutputCommands::kMostWaiting) {
      const auto oldest_waiting = uncached_.begin() + 1;
      note("files come faster than the cache can read them, so some may lack their binaries");
      commands_.note_skipped(oldest_waiting->path, "the cache is behind; -N leaves that out");
      uncached_.erase(oldest_waiting);
    }
    uncached_.push_back({std::move(path), os::Fd::open(name, O_RDONLY | O_NONBLOCK)});
    if (uncached_.size() == 1) cache_->add_recording(uncached_.front().fd.get());
  }

  void on_cached() {
    if (!cache_) return;
    cache_->done().clear();
    commands_.add(std::move(uncached_.front().path));
    uncached_.pop_front();
    if (!uncached_.empty()) cache_->add_recording(uncached_.front().fd.get());
  }

  void give_up() {
    commands_.give_up();
    for (const File& file : uncached_) {
      if (file.fd) {
        note(
            fmt::format("stopped before the binaries of {} were kept; `collect cache --add` "
                        "keeps them",
                        os::quote(file.path)));
      }
      commands_.note_skipped(file.path, "collect was stopped");
    }
  }

  const os::Fd socket_{kSocketFd};
  os::Fd maps_{kMapsFd};
  /// Only the recorder decides what a signal means, also one from `pkill collect`.
  const SignalQueue signals_{recording_signals()};
  format::Buffer records_;
  OutputCommands commands_;
  /// The cache's thread is reading the first.
  std::deque<File> uncached_;
  bool ended_ = false;
  std::optional<CacheThread> cache_;
};

}  // namespace

bool send_file_message(const os::Fd& socket, FileMessage kind, std::string_view text, int flags) {
  const std::string packet = static_cast<char>(kind) + std::string(text);
  return ::send(socket.get(), packet.data(), packet.size(), flags | MSG_NOSIGNAL) > 0;
}

ReceivedFileMessage receive_file_message(const os::Fd& socket) {
  using State = ReceivedFileMessage::State;
  std::array<char, 4 * PATH_MAX> packet;
  const ssize_t got = ::recv(socket.get(), packet.data(), packet.size(), MSG_DONTWAIT);
  if (got <= 0) return {got < 0 && errno == EAGAIN ? State::none_yet : State::closed};
  return {State::received, FileMessage{packet[0]}, {packet.begin() + 1, packet.begin() + got}};
}

pid_t start_file_process(const FileJobOptions& options, int socket, int maps) {
  // On a busy machine, a Ctrl-C can come before the child has run at all.
  const sigset_t signals = recording_signals();
  sigset_t original_mask;
  ::pthread_sigmask(SIG_BLOCK, &signals, &original_mask);
  if (const pid_t pid = ::fork(); pid != 0) {
    ::pthread_sigmask(SIG_SETMASK, &original_mask, nullptr);
    if (pid < 0) os::throw_errno("cannot start a process");
    return pid;
  }
  ::prctl(PR_SET_NAME, "collect/files");
  keep_only(socket, maps);
  take_normal_priority();
  try {
    FileLoop(options, original_mask).run();
  } catch (const std::exception&) {
    // The recorder notes that `done` never came.
    std::_Exit(kExitFailure);
  }
}

}  // namespace collect::tool
