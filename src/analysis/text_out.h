#pragma once

#include <charconv>
#include <cstring>
#include <string_view>
#include <vector>

namespace collect::analysis {

/// Buffered text for one descriptor, with the few formats that a row of columns needs. They are
/// by hand because they run for each of millions of rows.
class TextOut {
 public:
  explicit TextOut(int fd) : fd_(fd) {}

  TextOut& operator<<(std::string_view text) {
    std::memcpy(reserve(text.size()), text.data(), text.size());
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
    std::memcpy(start + (width < 0 ? 0 : gap), text.data(), text.size());
    return *this;
  }

  TextOut& number(auto value, int width = 0, char fill = ' ', int base = 10) {
    char digits[24];
    return padded({digits, std::to_chars(digits, digits + sizeof digits, value, base).ptr}, width,
                  fill);
  }
  TextOut& hex(std::uint64_t value, int width = 0) { return number(value, width, ' ', 16); }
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
  static constexpr std::size_t kFlushBytes = 65536;

  char* reserve(std::size_t size) {
    if (used_ + size > buffer_.size()) buffer_.resize(2 * (used_ + size));
    used_ += size;
    return buffer_.data() + used_ - size;
  }

  int fd_;
  std::vector<char> buffer_ = std::vector<char>(2 * kFlushBytes);
  std::size_t used_ = 0;
};

}  // namespace collect::analysis
