#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

namespace collect::text {

/// Buffered text for one descriptor, with the few formats that a row of columns needs. They are
/// by hand because they run for each of millions of rows.
class TextOut {
 public:
  explicit TextOut(int fd) : fd_(fd) {}

  TextOut& operator<<(std::string_view text) {
    std::copy(text.begin(), text.end(), reserve(text.size()));
    return *this;
  }
  TextOut& operator<<(char letter) {
    *reserve(1) = letter;
    return *this;
  }

  /// Pads on the left, or with a negative width on the right.
  TextOut& padded(std::string_view text, int width, char fill = ' ') {
    const std::size_t wanted = static_cast<std::size_t>(width < 0 ? -width : width);
    const std::size_t gap = wanted > text.size() ? wanted - text.size() : 0;
    char* const start = reserve(text.size() + gap);
    std::memset(start + (width < 0 ? text.size() : 0), fill, gap);
    std::copy(text.begin(), text.end(), start + (width < 0 ? 0 : gap));
    return *this;
  }

  /// `width` is as for `padded`, and at most `kWidest`.
  template <unsigned Base = 10>
  TextOut& number(std::integral auto value, int width = 0, char fill = ' ') {
    const bool negative = std::cmp_less(value, 0);
    auto rest =
        negative ? 0 - static_cast<std::uint64_t>(value) : static_cast<std::uint64_t>(value);
    int length = negative ? 2 : 1;
    for (std::uint64_t power = 1; power <= rest / Base; power *= Base) ++length;
    const int size = std::max(length, std::abs(width));
    // In place, over padding of a fixed size: both spare a call to the C library.
    char* const start = reserve(kWidest);
    std::memset(start, fill, kWidest);
    char* digit = start + (width < 0 ? length : size);
    // Two digits at a time halve the chain of divisions.
    for (; Base == 10 && rest >= 100; rest /= 100) {
      std::memcpy(digit -= 2, &kPairs[2 * (rest % 100)], 2);
    }
    do {
      *--digit = "0123456789abcdef"[rest % Base];
    } while ((rest /= Base) != 0);
    if (negative) *--digit = '-';
    used_ -= kWidest - static_cast<std::size_t>(size);
    return *this;
  }
  TextOut& hex(std::uint64_t value, int width = 0) { return number<16>(value, width); }
  /// Text from outside, which must not steer the terminal or break the row.
  TextOut& outside(std::string_view text, int width = 0);

  /// Call at the end of each row. Throws OutputClosed once nobody reads.
  void end_row() {
    *this << '\n';
    if (used_ >= kFlushBytes) flush();
  }
  /// With nothing to write, it still finds out whether anybody reads.
  void flush();

 private:
  static constexpr std::size_t kWidest = 32;
  static constexpr std::size_t kFlushBytes = 65536;
  /// "00" to "99".
  static constexpr auto kPairs = [] {
    std::array<char, 200> pairs{};
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      pairs[i] = static_cast<char>('0' + (i % 2 == 0 ? i / 20 : i / 2 % 10));
    }
    return pairs;
  }();

  char* reserve(std::size_t size) {
    if (used_ + size > buffer_.size()) buffer_.resize(2 * (used_ + size));
    used_ += size;
    return buffer_.data() + used_ - size;
  }

  int fd_;
  std::vector<char> buffer_ = std::vector<char>(2 * kFlushBytes);
  std::size_t used_ = 0;
};

}  // namespace collect::text
