#include "perfdata/appender.h"

#include <algorithm>

#include "os/stream_copy.h"

namespace collect::perfdata {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kBufferBytes = 8 * kMiB;
constexpr std::uint64_t kUsualWriteBytes = 4 * kMiB;
constexpr std::uint64_t kLargestWriteBytes = kBufferBytes / 2;
/// Below this, waiting for the disk costs more than a copy into the page cache.
constexpr std::uint64_t kSmallestDirectBytes = 256 * kKiB;
/// How often a trickle is flushed. This bounds what a SIGKILL can take, and how far `Progress`
/// lags.
constexpr auto kFlushInterval = 150ms;

}  // namespace

Appender::Appender(bool pin_memory, os::Notes& notes)
    : buffer_(os::Mapping::anonymous(kBufferBytes)), uring_(Uring::create()) {
  if (!uring_) {
    notes.add("io_uring is not available (" + os::error_text(errno) + "), so using plain writes");
  }
  registered_ = uring_ && pin_memory && uring_->register_buffer(buffer_.bytes());
}

Appender::~Appender() { abandon(); }

void Appender::open(int fd, bool is_stream) {
  fd_ = fd;
  is_stream_ = is_stream;
  appended_ = written_ = due_ = 0;
  direct_ = false;
  direct_allowed_ = !is_stream && set_direct(true);
  set_direct(false);
  if (is_stream) ::fcntl(fd, F_SETPIPE_SZ, static_cast<int>(kMiB));
}

void Appender::append(format::Bytes bytes) {
  while (!bytes.empty() && error_ == 0) {
    const std::uint64_t at = appended_ % kBufferBytes;
    const std::uint64_t room = std::min(kBufferBytes - (appended_ - written_), kBufferBytes - at);
    const auto piece = bytes.first(std::min<std::uint64_t>(bytes.size(), room));
    if (direct_allowed_) {
      os::copy_past_cache(piece, &buffer_.bytes()[at]);
    } else {
      std::copy(piece.begin(), piece.end(), &buffer_.bytes()[at]);
    }
    appended_ += piece.size();
    bytes = bytes.subspan(piece.size());
    collect_result(room == 0);
    start(is_stream_ ? kSmallestDirectBytes : kUsualWriteBytes);
  }
}

void Appender::idle() {
  if (is_stream_) return flush();
  collect_result(false);
  start(kUsualWriteBytes);
  if (Clock::now() < due_at_) return;
  // In a flood, large writes have gone past that mark, and none has to be waited for.
  if (written_ <= due_) flush();
  due_ = appended_;
  due_at_ = Clock::now() + kFlushInterval;
}

void Appender::flush() {
  while (written_ < appended_ && error_ == 0) {
    start(1);
    collect_result(true);
  }
  due_ = appended_;
  set_direct(false);
}

void Appender::abandon() {
  collect_result(true);
  appended_ = written_;
}

void Appender::report(Setup& setup) const {
  setup.io_uring = uring_ && !is_stream_;
  setup.registered_buffers = setup.io_uring && registered_;
  setup.direct_io = direct_allowed_;
}

void Appender::start(std::uint64_t worthwhile) {
  while (!in_flight_ && error_ == 0 && appended_ - written_ >= worthwhile) {
    const std::uint64_t page = os::page_size();
    const std::uint64_t at = written_ % kBufferBytes;
    std::uint64_t length = std::min({appended_ - written_, kBufferBytes - at, kLargestWriteBytes});
    bool direct =
        direct_allowed_ && appended_ - written_ >= std::max(kSmallestDirectBytes, 2 * page);
    if (direct && at % page != 0) {
      // Complete the page that a flush left, so that cached and direct writes never share one.
      length = page - at % page;
      direct = false;
    } else if (direct) {
      length -= length % page;
    }
    set_direct(direct);

    // io_uring hands a cached write to a thread of its own, which costs more than a small one does.
    const bool queues = uring_ && (direct || length >= kSmallestDirectBytes);
    const format::Bytes bytes = buffer_.bytes().subspan(at, length);
    if (is_stream_) {
      const long result = ::write(fd_, bytes.data(), bytes.size());
      complete(result < 0 ? -errno : result);
    } else if (queues && uring_->start_write(fd_, bytes, written_) == 0) {
      in_flight_ = true;
    } else {
      if (queues) uring_.reset();
      const long result = ::pwrite(fd_, bytes.data(), bytes.size(), static_cast<off_t>(written_));
      complete(result < 0 ? -errno : result);
    }
  }
}

void Appender::collect_result(bool wait) {
  if (!in_flight_) return;
  if (const auto result = uring_->result(wait)) {
    in_flight_ = false;
    complete(*result);
  }
}

void Appender::complete(long result) {
  if (result > 0) {
    // After a short write, the next one simply starts earlier.
    written_ += static_cast<std::uint64_t>(result);
  } else if (result == -EAGAIN && is_stream_) {
    pollfd writable{fd_, POLLOUT, 0};
    os::poll({&writable, 1}, 1h);
  } else if (direct_ && result != -EIO) {
    // The file system may refuse only now, and a full one may still take a smaller, cached write.
    direct_allowed_ = false;
  } else if (uring_ && !is_stream_ &&
             (result == -EAGAIN || result == -EINVAL || result == -EOPNOTSUPP)) {
    uring_.reset();
  } else if (result != -EINTR) {
    error_ = result == 0 ? EIO : static_cast<int>(-result);
  }
}

bool Appender::set_direct(bool direct) {
  if (direct != direct_ && ::fcntl(fd_, F_SETFL, direct ? O_DIRECT : 0) == 0) direct_ = direct;
  return direct_ == direct;
}

}  // namespace collect::perfdata
