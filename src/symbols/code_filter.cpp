#include "symbols/code_filter.h"

namespace collect::symbols {

bool CodeChoice::allows(const Function& function) const {
  const auto has = [](const decode::NameSet& names, std::string_view name) {
    return names.empty() || names.contains(name);
  };
  const std::string_view path = function.dso;
  return has(symbols, function.name) &&
         (has(dsos, path) || has(dsos, path.substr(path.rfind('/') + 1)));
}

bool CodeFilter::allows(FunctionId id) {
  const auto index = static_cast<std::size_t>(id);
  if (index >= verdicts_.size()) verdicts_.resize(symbolizer_.function_count());
  std::optional<bool>& verdict = verdicts_[index];
  if (!verdict) verdict = choice_.allows(symbolizer_.function(id));
  return *verdict;
}

}  // namespace collect::symbols
