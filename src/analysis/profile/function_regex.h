#pragma once

#include <regex.h>

#include <optional>
#include <string>
#include <vector>

#include "symbols/symbolizer.h"

namespace collect::analysis {

/// A POSIX extended regular expression that is searched for in functions' names, once in each.
class FunctionRegex {
 public:
  /// Throws UsageError.
  explicit FunctionRegex(const std::string& pattern);
  FunctionRegex(const FunctionRegex&) = delete;
  FunctionRegex& operator=(const FunctionRegex&) = delete;
  ~FunctionRegex() { ::regfree(&compiled_); }

  /// Give it the same symbolizer each time. A function without a symbol never matches.
  bool matches(symbols::FunctionId id, const symbols::Symbolizer& symbolizer);

 private:
  regex_t compiled_{};
  /// By function.
  std::vector<std::optional<bool>> answers_;
};

}  // namespace collect::analysis
