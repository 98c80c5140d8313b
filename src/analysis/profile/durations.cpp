#include "analysis/profile/durations.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace collect::analysis {

void Durations::add(std::uint64_t ns) {
  // Durations that agree in their first 8 bits share a bucket.
  constexpr int kBitsKept = 8;
  const int dropped = std::max(0, 64 - std::countl_zero(ns) - kBitsKept);
  ++counts_[ns | ((std::uint64_t{1} << dropped) - 1)];
  ++count_;
  longest_ = std::max(longest_, ns);
}

std::uint64_t Durations::percentile(double percent) const {
  // The small term keeps a rounding error from asking for one duration more.
  const double wanted = std::ceil(static_cast<double>(count_) * percent / 100 - 1e-6);
  std::uint64_t seen = 0;
  for (const auto& [ns, count] : counts_) {
    seen += count;
    if (static_cast<double>(seen) >= wanted) return std::min(ns, longest_);
  }
  return longest_;
}

}  // namespace collect::analysis
