#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "decode/record_decoder.h"
#include "symbols/options.h"

namespace collect::symbols {

class Binary;
class SymbolFiles;

/// Small and dense: they count up from 0 as functions are first met.
enum class FunctionId : std::uint32_t {};

/// One for each pair of name and file, so overloads share one. The texts are from outside.
struct Function {
  /// Without a symbol it is such as "libc.so.6+0x1f2e0", or "[unknown]" where nothing is mapped.
  std::string name;
  /// A path, or such as "[kernel.kallsyms]", "[vdso]" or "[unknown]".
  std::string dso;
  bool resolved = false;
  bool in_kernel = false;
};

/// Stands for a `CodeAddress`. Small and dense: they count up from 1 as addresses are first met.
/// It is 0 where no binary is known, as in the kernel and in generated code.
enum class CodeId : std::uint32_t {};

/// An instruction of a binary, whichever process maps it and wherever.
struct CodeAddress {
  Binary* binary = nullptr;
  /// For a caller's frame, this is within the call instruction.
  std::uint64_t link_address = 0;
};

struct Frame {
  /// The virtual address in the sampled task.
  std::uint64_t address = 0;
  /// In the kernel, and where no file is mapped, this equals `address`.
  std::uint64_t file_offset = 0;
  FunctionId function{};
  /// From the start of the symbol.
  std::uint32_t offset = 0;
  /// The function was inlined into the next frame that is not, and has that frame's addresses.
  bool inlined = false;
  /// How many of the frames before this one are inlined calls at the same address.
  std::uint16_t depth = 0;
  CodeId code{};
};

/// Names the code that samples were taken in. An address that it has met costs one table lookup. It
/// and the classes behind it belong to the thread that decodes the records.
class Symbolizer {
 public:
  /// The function of addresses where nothing is mapped.
  static constexpr FunctionId kUnknown{0};

  explicit Symbolizer(SymbolOptions options = {});
  Symbolizer(const Symbolizer&) = delete;
  Symbolizer& operator=(const Symbolizer&) = delete;
  ~Symbolizer();

  /// Call from `RecordVisitor::begin`. The metadata must stay valid while samples are given.
  void begin(const format::Metadata& metadata);

  /// Where the sample was taken. It is never an inlined frame.
  Frame leaf(const decode::SampleView& view);
  /// Innermost first, and never empty: without a call graph it is the leaf alone. It is valid until
  /// the next call.
  std::span<const Frame> stack(const decode::SampleView& view);

  /// Makes up a function, for a frame that says something other than where the code was.
  FunctionId label(const std::string& text);
  static constexpr const char* kFileOfLabels = "-";

  /// The reference stays valid.
  [[nodiscard]] const Function& function(FunctionId id) const;
  [[nodiscard]] std::size_t function_count() const;
  [[nodiscard]] CodeAddress code(CodeId id) const;

  /// Why names are missing, as printable lines. They only grow in number.
  [[nodiscard]] std::vector<std::string> warnings() const;
  /// What has been read so far.
  [[nodiscard]] const SymbolFiles& files() const;

 private:
  class Walk;

  std::unique_ptr<Walk> walk_;
};

}  // namespace collect::symbols
