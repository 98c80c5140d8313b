#pragma once

#include <compare>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "symbols/symbolizer.h"

namespace collect::symbols {

struct SourceLine {
  /// A path from outside, as the compiler saw it. Empty if the line is not known.
  std::string_view file;
  /// 0 for code that the compiler assigns to no line of the file.
  std::uint32_t line = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the 0 inside <=> for a pointer.
  auto operator<=>(const SourceLine&) const = default;
};

/// One of the functions that an instruction belongs to: a real function, or a call inlined into it.
struct SourceScope {
  /// The function's symbol or plain name, if it is inlined; else empty.
  std::string_view inlined;
  /// The line of this function that the instruction, or the next inlined call, comes from.
  SourceLine line;
  SourceLine definition;
};

/// Finds source files and lines in DWARF. A unit's line table is read when it is first needed, and
/// each address is looked up once. The texts in its results live as long as it does. It belongs to
/// the symbolizer's thread.
class SourceLines {
 public:
  explicit SourceLines(const Symbolizer& symbolizer);
  SourceLines(const SourceLines&) = delete;
  SourceLines& operator=(const SourceLines&) = delete;
  ~SourceLines();

  /// For a sample's innermost frame, the sampled line; for any other, the line of its call.
  SourceLine line_of(const Frame& frame);
  /// Where the frame's function is defined.
  SourceLine definition_of(const Frame& frame);

  /// Innermost first, so `Frame::depth` is an index in it. Empty if no unit covers the address.
  std::span<const SourceScope> scopes_at(CodeId code);
  /// The same for any instruction. The result is not remembered.
  std::vector<SourceScope> scopes_at(CodeAddress code);
  /// The addresses from `start` up to `end` at which the line table has a row, in ascending order.
  std::vector<std::uint64_t> row_addresses(CodeAddress start, std::uint64_t end);

  /// Names the binaries that were asked about and have no lines at all; else empty.
  [[nodiscard]] std::string warning() const;

 private:
  class Reader;

  std::unique_ptr<Reader> reader_;
};

}  // namespace collect::symbols
