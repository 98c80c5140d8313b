#pragma once

#include <ctime>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "analysis/profile/profile.h"
#include "symbols/instructions.h"

namespace collect::analysis {

/// The samples in some code, and those in it or in what it calls.
struct Cost {
  /// Counts an entry of a profile once, however often its stack passes through the code.
  void add(const Profile::Entry& entry, bool is_self) {
    if (is_self) self += entry.tally;
    if (std::exchange(last_entry, &entry) != &entry) total += entry.tally;
  }

  Tally self;
  Tally total;
  const Profile::Entry* last_entry = nullptr;
};

struct AnnotatedLine {
  symbols::SourceLine line;
  /// The inlined function that the line belongs to; empty for the annotated function's own lines.
  std::string function{};
  /// It includes the code that is inlined at this line.
  Cost cost{};
  /// The lines of that code which have samples.
  std::vector<AnnotatedLine> inlined{};
};

struct AnnotatedInstruction {
  symbols::Instruction instruction;
  Cost cost{};
  /// The annotated function's line.
  symbols::SourceLine line{};
  /// The innermost inlined function's line, if the instruction is in one.
  symbols::SourceLine inlined_line{};
  /// Such as "memcpy@plt" or "parse+0x1c", for a direct call or jump.
  std::string target{};
};

/// The instructions of the annotated function that lie within one symbol.
struct AnnotatedCode {
  std::string symbol;
  /// False if the code cannot be read. Then there is an instruction only where there are samples,
  /// and its address is the offset in the symbol.
  bool is_decoded = false;
  std::vector<AnnotatedInstruction> instructions{};
};

/// One function of the source: all of its copies in one binary, inlined or not.
struct Annotation {
  /// There are several for a template.
  std::set<std::string> names;
  std::string dso;
  /// When the binary was written; 0 if there is none.
  std::time_t built = 0;
  Cost cost{};
  /// The part of one file that holds the function. The file is empty if there are no lines.
  symbols::SourceLine first_line{};
  std::uint32_t last_line = 0;
  /// Those that have samples, by file and number.
  std::vector<AnnotatedLine> lines{};
  /// Empty unless it was asked for, or there are no lines.
  std::vector<AnnotatedCode> code{};
};

/// Finds the lines and instructions that a function's samples fell in.
class Annotator {
 public:
  /// The profile must be complete, and have `CallSites`.
  Annotator(const Profile& profile, const symbols::Symbolizer& symbolizer, bool demangle);

  /// Of every function that is in a sample's stack, inlined ones included.
  [[nodiscard]] std::set<std::string_view> names() const;
  /// Hottest first. `wanted` are among `names()`.
  std::vector<Annotation> annotate(const std::set<std::string_view>& wanted, std::size_t event,
                                   bool with_instructions);

 private:
  /// A function that an instruction belongs to.
  struct Scope {
    std::string_view name;
    symbols::SourceLine line{};
    symbols::SourceLine definition{};
  };
  /// Innermost first, and never empty.
  using Scopes = std::vector<Scope>;
  class Builder;

  Scopes scopes_of(std::span<const symbols::SourceScope> source, symbols::FunctionId host);
  std::string_view shown_name(std::string_view symbol);

  const Profile& profile_;
  const symbols::Symbolizer& symbolizer_;
  bool demangle_;
  std::map<std::string_view, std::string> demangled_;
  /// By site. Empty for the sites of inlined frames, for which the real function's frame stands.
  std::vector<Scopes> scopes_;
};

}  // namespace collect::analysis
