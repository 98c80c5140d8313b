#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/bytes.h"
#include "syscalls/copying.h"

namespace collect::analysis {

/// What was copied of the memory behind one call's arguments. Its views last until it changes.
class CallData {
 public:
  /// Any bytes that the program chose.
  struct Copied {
    std::string_view bytes;
    bool is_cut = false;
    /// Set, in place of the bytes, if the memory could not be read.
    std::optional<std::uint64_t> unread_address{};
  };

  void clear();
  /// Adds a sample's pieces; it stops at a damaged one. `is_retry` is for those of a second try,
  /// whose arguments are numbered from `first_argument`.
  void add_pieces(format::Bytes pieces, bool is_retry, std::size_t first_argument);
  void add_string(std::size_t argument, std::string_view text, bool is_cut);

  /// Nothing if that part was not copied, or could not be read.
  [[nodiscard]] std::optional<Copied> find(std::size_t argument,
                                           int part = syscalls::kPartValue) const;
  /// The part as a struct. What was not copied of its end is zero.
  template <typename Value>
  [[nodiscard]] std::optional<Value> load(std::size_t argument,
                                          int part = syscalls::kPartValue) const {
    const std::optional<Copied> copied = find(argument, part);
    if (!copied || copied->bytes.empty()) return std::nullopt;
    Value value{};
    std::memcpy(&value, copied->bytes.data(), std::min(sizeof value, copied->bytes.size()));
    return value;
  }
  /// The strings of an array, or the data of iovecs.
  [[nodiscard]] std::vector<Copied> elements(std::size_t argument) const;

 private:
  struct Piece {
    std::size_t argument = 0;
    int part = 0;
    bool is_retry = false;
    std::size_t offset = 0;
    std::size_t size = 0;
  };

  [[nodiscard]] Copied copied_in(const Piece& piece) const;

  std::vector<Piece> pieces_;
  std::string bytes_;
};

}  // namespace collect::analysis
