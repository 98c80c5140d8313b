#pragma once

#include <collect/summary.h>

#include <memory>

#include "os/mapping.h"
#include "os/notes.h"
#include "perfdata/uring.h"

namespace collect::perfdata {

/// Appends bytes to one file or pipe after another, as cheaply as the machine allows: large aligned
/// pieces go straight to the disk through io_uring, and the rest through the page cache.
///
/// Only one write is ever in flight, so the file has no hole at any moment. After a failed write,
/// `error()` is set and further bytes are ignored. Use it from the thread that made it, as io_uring
/// completes writes on that thread.
class Appender {
 public:
  /// With `pin_memory`, its buffer is registered with io_uring and so counts as locked.
  Appender(bool pin_memory, os::Notes& notes);
  Appender(const Appender&) = delete;
  Appender& operator=(const Appender&) = delete;
  ~Appender();

  /// Starts at offset 0. The previous descriptor must have been flushed.
  void open(int fd, bool is_stream);
  /// Blocks while its buffer is full.
  void append(format::Bytes bytes);
  /// Moves things along without waiting for the disk; but what has waited too long is flushed.
  void idle();
  /// Returns when all is written, with the descriptor ready for ordinary writes.
  void flush();
  /// Waits for the write in flight, and starts no other.
  void abandon();

  [[nodiscard]] std::uint64_t appended() const { return appended_; }
  [[nodiscard]] std::uint64_t written() const { return written_; }
  /// 0, or the errno of the write that failed.
  [[nodiscard]] int error() const { return error_; }
  void report(Setup& setup) const;

 private:
  /// Starts the next write, if at least `worthwhile` bytes are waiting.
  void start(std::uint64_t worthwhile);
  void collect_result(bool wait);
  void complete(long result);
  bool set_direct(bool direct);

  os::Mapping buffer_;
  std::unique_ptr<Uring> uring_;
  bool registered_ = false;
  int fd_ = -1;
  bool is_stream_ = false;
  bool direct_allowed_ = false;
  bool direct_ = false;
  bool in_flight_ = false;
  /// File offsets. A byte lies in the buffer at its offset modulo the size, so both are aligned
  /// alike.
  std::uint64_t appended_ = 0;
  std::uint64_t written_ = 0;
  /// Bytes up to this offset must be written by `due_at_`.
  std::uint64_t due_ = 0;
  Clock::time_point due_at_;
  int error_ = 0;
};

}  // namespace collect::perfdata
