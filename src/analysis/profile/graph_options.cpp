#include "analysis/profile/graph_options.h"

#include <collect/error.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "os/text.h"

namespace collect::analysis {
namespace {

/// Sets `value` if `word` is among `names`, which are in the order of the enumeration.
template <class Enum>
bool choose(std::string_view word, std::initializer_list<std::string_view> names, Enum& value) {
  const auto* found = std::ranges::find(names, word);
  if (found != names.end()) value = static_cast<Enum>(found - names.begin());
  return found != names.end();
}

bool take_graph_word(std::string_view word, GraphOptions& options) {
  if (GraphOptions::Order order{}; choose(word, {"caller", "callee"}, order)) {
    options.order = order;
    return true;
  }
  return choose(word, {"graph", "fractal", "flat", "folded"}, options.layout) ||
         choose(word, {"percent", "period", "count"}, options.value) ||
         choose(word, {"function", "address"}, options.by_line);
}

bool take_threshold(std::string_view word, double& least) {
  const char* end = word.data() + word.size() - (word.ends_with('%') ? 1 : 0);
  const auto [stop, error] = std::from_chars(word.data(), end, least);
  return error == std::errc{} && stop == end && least >= 0 && least <= 100;
}

}  // namespace

std::optional<GraphOptions> parse_graph_options(std::string_view text) {
  const std::string fix =
      "give graph, fractal, flat, folded or none; a least percentage, and then the most branches; "
      "caller or callee; function or address; percent, period or count";
  const std::string lower = os::lower_case(text);
  const std::vector<std::string_view> words = os::split_list(lower);
  if (words.empty()) throw UsageError("the list is empty", fix);
  GraphOptions options;
  int numbers = 0;
  for (const std::string_view word : words) {
    if (word == "none") return std::nullopt;
    if (take_graph_word(word, options)) continue;
    ++numbers;
    if (numbers == 1 && take_threshold(word, options.least_percent)) continue;
    const auto most = os::parse_integer<std::size_t>(word);
    if (numbers != 2 || !most)
      throw UsageError("cannot draw a call graph with " + os::quote(word), fix);
    options.most_branches = *most;
  }
  return options;
}

}  // namespace collect::analysis
