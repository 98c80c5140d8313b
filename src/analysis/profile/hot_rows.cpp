#include "analysis/profile/hot_rows.h"

#include <collect/error.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "os/text.h"

namespace collect::analysis {
namespace {

bool comes_before(const HotSpots::Row& a, const HotSpots::Row& b, HotOrder order) {
  if (order == HotOrder::total && a.total != b.total) return a.total > b.total;
  if (order == HotOrder::samples && a.samples != b.samples) return a.samples > b.samples;
  if (order == HotOrder::dso && file_of(a) != file_of(b)) return file_of(a) < file_of(b);
  if (order != HotOrder::sym && a.self != b.self) return a.self > b.self;
  return a.function->name < b.function->name;
}

}  // namespace

HotOrder parse_hot_order(std::string_view text) {
  const std::vector<std::string_view> words = os::split_list(text);
  std::string name = words.size() == 1 ? os::lower_case(words[0]) : "";
  if (name == "symbol") name = "sym";
  const auto* found = std::find(kHotOrderNames.begin(), kHotOrderNames.end(), name);
  if (found != kHotOrderNames.end()) return static_cast<HotOrder>(found - kHotOrderNames.begin());
  throw UsageError("cannot sort by " + os::quote(text),
                   "choose from " + os::join({kHotOrderNames.begin(), kHotOrderNames.end()}, ", "));
}

std::string_view file_of(const HotSpots::Row& row) {
  const std::string_view path = row.function->dso;
  return path.substr(path.rfind('/') + 1);
}

HotRows choose_rows(const HotSpots::Event& event, HotOrder order, std::string_view filter,
                    std::size_t most) {
  const std::string wanted(os::trim(filter));
  HotRows rows;
  for (const HotSpots::Row& row : event.rows) {
    if (wanted.empty() || ::strcasestr(row.function->name.c_str(), wanted.c_str()) != nullptr ||
        ::strcasestr(std::string(file_of(row)).c_str(), wanted.c_str()) != nullptr) {
      rows.push_back(&row);
    }
  }
  const auto end = rows.begin() + static_cast<std::ptrdiff_t>(std::min(most, rows.size()));
  std::partial_sort(
      rows.begin(), end, rows.end(),
      [&](const HotSpots::Row* a, const HotSpots::Row* b) { return comes_before(*a, *b, order); });
  rows.erase(end, rows.end());
  return rows;
}

}  // namespace collect::analysis
