#include "analysis/profile/noise.h"

#include <algorithm>

namespace collect::analysis {
namespace {

constexpr double kChanceOfAnyFalseAlarm = 0.01;

}  // namespace

NoiseModel::NoiseModel(Weight before, Weight after, std::size_t comparisons, double tolerance)
    : z_(std::sqrt(2 * std::log(2 * static_cast<double>(comparisons) / kChanceOfAnyFalseAlarm))),
      tolerance_(tolerance) {
  if (before.sum > 0 && after.sum > 0) {
    period_ratio_ = (after.squares / after.sum) / (before.squares / before.sum);
  }
}

Change NoiseModel::compare(Weight before, Weight after) const {
  // At unequal rates, a function can be missing from the coarser recording by chance, and that
  // recording's own samples then show no variance. The pooled estimate makes up for it.
  const double separate = before.squares + after.squares;
  const double pooled = before.squares * period_ratio_ + after.squares / period_ratio_;
  return {
      before.sum, after.sum,
      z_ * std::sqrt(std::max(separate, pooled)) + tolerance_ * std::min(before.sum, after.sum)};
}

}  // namespace collect::analysis
