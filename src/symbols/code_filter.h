#pragma once

#include <optional>
#include <vector>

#include "decode/sample_filter.h"
#include "symbols/symbolizer.h"

namespace collect::symbols {

/// Which code to look at. An empty member allows all.
struct CodeChoice {
  /// Each is a binary's path, or the last part of that.
  decode::NameSet dsos;
  decode::NameSet symbols;

  [[nodiscard]] bool empty() const { return dsos.empty() && symbols.empty(); }
  [[nodiscard]] bool allows(const Function& function) const;
};

/// Applies a `CodeChoice`, comparing the names of each function once. It belongs to the
/// symbolizer's thread.
class CodeFilter {
 public:
  CodeFilter(CodeChoice choice, Symbolizer& symbolizer)
      : choice_(std::move(choice)), symbolizer_(symbolizer) {}

  /// As in perf, only the function in which the sample was taken counts, and not its callers.
  bool allows(const decode::SampleView& view) {
    return allows_all_ || allows(symbolizer_.leaf(view).function);
  }
  bool allows(FunctionId id);

 private:
  CodeChoice choice_;
  bool allows_all_ = choice_.empty();
  Symbolizer& symbolizer_;
  /// By function.
  std::vector<std::optional<bool>> verdicts_;
};

}  // namespace collect::symbols
