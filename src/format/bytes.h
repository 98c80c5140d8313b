#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace collect::format {

using Bytes = std::span<const std::byte>;
using Buffer = std::vector<std::byte>;

/// Records in files need not be aligned, so every field goes through these two.
template <class T>
T load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(std::byte* to, const T& value) {
  std::memcpy(to, &value, sizeof value);
}

constexpr std::uint64_t round_up(std::uint64_t size, std::uint64_t unit) {
  return (size + unit - 1) / unit * unit;
}

inline Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }
inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Appends fields, in this machine's byte order, to a buffer that it does not own.
class Encoder {
 public:
  explicit Encoder(Buffer& out) : out_(out) {}

  Encoder& bytes(Bytes data);
  Encoder& zeros(std::size_t count);
  /// The text and a NUL, then zeros up to a multiple of `unit`.
  Encoder& text(std::string_view text, std::size_t unit);

  template <class T>
  Encoder& raw(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    return bytes(std::as_bytes(std::span(&value, 1)));
  }

  Encoder& u8(auto value) { return raw(static_cast<std::uint8_t>(value)); }
  Encoder& u16(auto value) { return raw(static_cast<std::uint16_t>(value)); }
  Encoder& u32(auto value) { return raw(static_cast<std::uint32_t>(value)); }
  Encoder& u64(auto value) { return raw(static_cast<std::uint64_t>(value)); }

 private:
  Buffer& out_;
};

}  // namespace collect::format
