#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace collect::text {

/// Text that is printed again and again. A short one is kept and copied as a block of
/// a fixed size, without a call to the C library.
class RepeatedText {
 public:
  static constexpr std::size_t kBlockBytes = 48;

  explicit RepeatedText(std::string_view text = {})
      : size_(text.size()), long_text_(size_ > kBlockBytes ? text : "") {
    text.copy(block_.data(), kBlockBytes);
  }

  [[nodiscard]] std::string_view view() const {
    return {size_ > kBlockBytes ? long_text_.data() : block_.data(), size_};
  }

 private:
  std::size_t size_;
  std::array<char, kBlockBytes> block_{};
  std::string long_text_;
};

/// Buffered text for one descriptor, with the few formats that a row of columns needs. They are
/// written out here, and not left to fmt, because they run for each of millions of rows. Only one
/// thread may use it.
class TextOut {
 public:
  explicit TextOut(int fd) : TextOut(fd, 2 * kFlushBytes) {}
  /// One that only gathers text for `take`.
  static TextOut in_memory() { return {-1, 256}; }

  TextOut& operator<<(std::string_view text) {
    std::copy(text.begin(), text.end(), reserve(text.size()));
    return *this;
  }
  TextOut& operator<<(const RepeatedText& repeated) {
    const std::string_view text = repeated.view();
    if (text.size() > RepeatedText::kBlockBytes) return *this << text;
    std::memcpy(reserve(text.size()), text.data(), RepeatedText::kBlockBytes);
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
    const int length = digits_in<Base>(rest) + (negative ? 1 : 0);
    const int size = std::max(length, std::abs(width));
    // The digits go straight over padding of a fixed size, which spares calls to the C library.
    char* const start = reserve(static_cast<std::size_t>(size));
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
    return *this;
  }
  /// The first `digits` of nine, with leading zeros, of a number below a billion.
  TextOut& fraction(std::uint32_t nanoseconds, std::size_t digits) {
    char* const start = reserve(digits);
    const std::uint32_t high = nanoseconds / 100'000;
    const std::uint32_t low = nanoseconds % 100'000 / 10;
    std::memcpy(start, &kPairs[2 * std::size_t{high / 100}], 2);
    std::memcpy(start + 2, &kPairs[2 * std::size_t{high % 100}], 2);
    std::memcpy(start + 4, &kPairs[2 * std::size_t{low / 100}], 2);
    std::memcpy(start + 6, &kPairs[2 * std::size_t{low % 100}], 2);
    start[8] = static_cast<char>('0' + nanoseconds % 10);
    return *this;
  }
  TextOut& hex(std::uint64_t value, int width = 0) { return number<16>(value, width); }
  /// Text from outside, which must not control the terminal or break the row.
  TextOut& outside(std::string_view text, int width = 0);
  /// The same for text that ends at its first NUL, if it has one.
  TextOut& outside_until_nul(std::string_view text);

  /// Returns a copy of what `print` has added. It must not end a row.
  RepeatedText remember(auto&& print) {
    const std::size_t start = used_;
    print();
    return RepeatedText({buffer_.data() + start, used_ - start});
  }

  /// Call at the end of each row. Throws OutputClosed once nobody reads.
  void end_row() {
    *this << '\n';
    if (used_ >= kFlushBytes) flush();
  }
  /// With nothing to write, it still finds out whether anybody reads.
  void flush();
  /// Empties the output, if that is a regular file.
  void truncate() const;
  /// Removes and returns what has not been written.
  std::string take() { return {buffer_.data(), std::exchange(used_, 0)}; }

 private:
  static constexpr std::size_t kWidest = 32;
  static constexpr std::size_t kSpareBytes = std::max(kWidest, RepeatedText::kBlockBytes);
  static constexpr std::size_t kFlushBytes = 65536;
  /// "00" to "99".
  static constexpr auto kPairs = [] {
    std::array<char, 200> pairs{};
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      pairs[i] = static_cast<char>('0' + (i % 2 == 0 ? i / 20 : i / 2 % 10));
    }
    return pairs;
  }();

  static constexpr auto kPowersOfTen = [] {
    std::array<std::uint64_t, 20> powers{1};
    for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
    return powers;
  }();

  TextOut(int fd, std::size_t room) : fd_(fd), room_(room) {}

  template <unsigned Base>
  static int digits_in(std::uint64_t value) {
    const int bits = 64 - std::countl_zero(value | 1);
    if constexpr (Base == 10) {
      // 1233 / 4096 is just below log10(2).
      const int fewest = bits * 1233 / 4096;
      return fewest + ((value | 1) >= kPowersOfTen[static_cast<std::size_t>(fewest)] ? 1 : 0);
    } else {
      constexpr int kBitsPerDigit = std::countr_zero(Base);
      return (bits + kBitsPerDigit - 1) / kBitsPerDigit;
    }
  }

  /// Adds `size` bytes to the text. The caller may overwrite `kSpareBytes` beyond them.
  char* reserve(std::size_t size) {
    const std::size_t start = std::exchange(used_, used_ + size);
    if (used_ > room_) [[unlikely]] {
      grow();
    }
    return buffer_.data() + start;
  }
  void grow();

  int fd_;
  std::size_t room_;
  std::vector<char> buffer_ = std::vector<char>(room_ + kSpareBytes);
  std::size_t used_ = 0;
};

}  // namespace collect::text
