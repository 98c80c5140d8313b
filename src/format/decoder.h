#pragma once

#include <algorithm>
#include <string>

#include "format/bytes.h"

namespace collect::format {

/// Takes fields off the front of untrusted bytes. Past the end it gives zeros, and remembers that.
class Decoder {
 public:
  explicit Decoder(Bytes bytes) : rest_(bytes) {}

  /// `count` items of `size` bytes each; nothing if there are fewer.
  Bytes bytes(std::uint64_t count, std::size_t size = 1) {
    overrun_ = overrun_ || count > rest_.size() / size;
    if (overrun_) return rest_ = {};
    const Bytes taken = rest_.first(count * size);
    rest_ = rest_.subspan(taken.size());
    return taken;
  }

  template <class T>
  T take() {
    const Bytes field = bytes(sizeof(T));
    return field.empty() ? T{} : load<T>(field.data());
  }
  std::uint32_t u32() { return take<std::uint32_t>(); }
  std::uint64_t u64() { return take<std::uint64_t>(); }

  /// The text before the first NUL in the next `size` bytes.
  std::string text(std::uint64_t size) { return before_nul(bytes(size)); }
  /// Text that ends in a NUL, or with the bytes.
  std::string text() {
    std::string found = before_nul(rest_);
    bytes(std::min(found.size() + 1, rest_.size()));
    return found;
  }

  [[nodiscard]] Bytes rest() const { return rest_; }
  [[nodiscard]] bool overrun() const { return overrun_; }

 private:
  static std::string before_nul(Bytes bytes) {
    const std::string_view all(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return std::string(all.substr(0, all.find('\0')));
  }

  Bytes rest_;
  bool overrun_ = false;
};

}  // namespace collect::format
