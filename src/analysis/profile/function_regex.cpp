#include "analysis/profile/function_regex.h"

#include <collect/error.h>

#include <array>

#include "os/text.h"

namespace collect::analysis {

FunctionRegex::FunctionRegex(const std::string& pattern) {
  const int error = ::regcomp(&compiled_, pattern.c_str(), REG_EXTENDED | REG_NOSUB);
  if (error == 0) return;
  std::array<char, 128> reason{};
  ::regerror(error, &compiled_, reason.data(), reason.size());
  throw UsageError(os::quote(pattern) + " is not a regular expression: " + reason.data());
}

bool FunctionRegex::matches(symbols::FunctionId id, const symbols::Symbolizer& symbolizer) {
  answers_.resize(symbolizer.function_count());
  std::optional<bool>& answer = answers_[static_cast<std::size_t>(id)];
  if (!answer) {
    const symbols::Function& function = symbolizer.function(id);
    answer = function.resolved && ::regexec(&compiled_, function.name.c_str(), 0, nullptr, 0) == 0;
  }
  return *answer;
}

}  // namespace collect::analysis
