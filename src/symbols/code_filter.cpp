#include "symbols/code_filter.h"

namespace collect::symbols {

bool CodeFilter::allows(FunctionId id) {
  const auto index = static_cast<std::size_t>(id);
  if (index >= verdicts_.size()) verdicts_.resize(symbolizer_.function_count());
  std::optional<bool>& verdict = verdicts_[index];
  if (!verdict) {
    const auto has = [](const decode::NameSet& names, std::string_view name) {
      return names.empty() || names.contains(name);
    };
    const Function& function = symbolizer_.function(id);
    const std::string_view path = function.dso;
    verdict = has(choice_.symbols, function.name) &&
              (has(choice_.dsos, path) || has(choice_.dsos, path.substr(path.rfind('/') + 1)));
  }
  return *verdict;
}

}  // namespace collect::symbols
