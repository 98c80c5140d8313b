#include "analysis/profile/noise.h"

#include <algorithm>

namespace collect::analysis {
namespace {

constexpr double kChanceOfAnyFalseAlarm = 0.01;
/// A smaller part of a profile says too little about the speed of the machine.
constexpr double kLeastRest = 0.1;

}  // namespace

NoiseModel::NoiseModel(Weight before, Weight after, std::size_t comparisons, double tolerance)
    : whole_before_(before.sum),
      whole_after_(after.sum),
      z_(std::sqrt(2 * std::log(2 * static_cast<double>(comparisons) / kChanceOfAnyFalseAlarm))),
      tolerance_(tolerance) {
  if (before.sum > 0 && after.sum > 0) {
    period_ratio_ = (after.squares / after.sum) / (before.squares / before.sum);
  }
}

double NoiseModel::drift_of(Weight before, Weight after) const {
  const double rest_before = whole_before_ - before.sum;
  const double rest_after = whole_after_ - after.sum;
  if (rest_before <= kLeastRest * whole_before_ || rest_after <= kLeastRest * whole_after_)
    return tolerance_;
  const double moved = std::abs(rest_after - rest_before) / std::min(rest_before, rest_after);
  return std::min(tolerance_, tolerance_ / 4 + moved);
}

Change NoiseModel::compare(Weight before, Weight after) const {
  // At unequal rates, a function can be missing from the coarser recording by chance, and that
  // recording's own samples then show no variance. The pooled estimate makes up for it.
  const double separate = before.squares + after.squares;
  const double pooled = before.squares * period_ratio_ + after.squares / period_ratio_;
  return {before.sum, after.sum,
          z_ * std::sqrt(std::max(separate, pooled)) +
              drift_of(before, after) * std::min(before.sum, after.sum)};
}

}  // namespace collect::analysis
