#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "format/bytes.h"

struct io_uring;

namespace collect::perfdata {

/// An io_uring with one write in flight at a time. Use it from the thread that made it.
class Uring {
 public:
  /// Null where io_uring is missing or denied, with errno set. Its workers keep to the caller's
  /// CPUs.
  static std::unique_ptr<Uring> create();
  explicit Uring(std::unique_ptr<io_uring> ring);
  ~Uring();

  /// Pins the memory that all writes will come from. False if that is refused.
  bool register_buffer(std::span<std::byte> buffer);

  /// Returns 0, or errno if the write was not started.
  int start_write(int fd, format::Bytes bytes, std::uint64_t offset);
  /// The bytes written or minus errno; nothing if it is still under way and `wait` is false.
  std::optional<int> result(bool wait);

 private:
  std::unique_ptr<io_uring> ring_;
  bool registered_ = false;
};

}  // namespace collect::perfdata
