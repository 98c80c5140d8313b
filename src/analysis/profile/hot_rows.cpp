#include "analysis/profile/hot_rows.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "os/text.h"

namespace collect::analysis {
namespace {

bool comes_before(const HotSpots::Row& a, const HotSpots::Row& b, HotOrder order) {
  if (order == HotOrder::total && a.total != b.total) return a.total > b.total;
  if (order == HotOrder::samples && a.own.samples != b.own.samples)
    return a.own.samples > b.own.samples;
  if (order == HotOrder::dso && a.labels->front() != b.labels->front())
    return a.labels->front() < b.labels->front();
  if (order != HotOrder::sym && a.self != b.self) return a.self > b.self;
  return a.labels->back() < b.labels->back();
}

}  // namespace

HotRows choose_rows(const HotSpots::Event& event, const HotChoice& choice, std::size_t most) {
  const HotOrder order = choice.order;
  const std::string wanted(os::trim(choice.filter));
  const auto has_text = [&](const std::string& label) {
    return ::strcasestr(label.c_str(), wanted.c_str()) != nullptr;
  };
  HotRows rows;
  for (const HotSpots::Row& row : event.rows) {
    const double share = order == HotOrder::total ? row.total : row.self;
    if (100 * share >= choice.least_percent && row.own.samples >= choice.least_samples &&
        std::ranges::any_of(*row.labels, has_text)) {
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
