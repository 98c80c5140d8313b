#pragma once

#include <cstddef>
#include <span>
#include <utility>

namespace collect::os {

std::size_t page_size();

/// Owns a memory mapping, or none.
class Mapping {
 public:
  Mapping() = default;
  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping();

  /// Zeroed memory that costs nothing until it is touched, on huge pages where there are any.
  static Mapping anonymous(std::size_t size);
  /// On failure the result is empty, and errno is set.
  static Mapping shared(int fd, std::size_t size, bool writable);

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  explicit operator bool() const { return !bytes_.empty(); }

 private:
  Mapping(void* address, std::size_t size);

  std::span<std::byte> bytes_;
};

}  // namespace collect::os
