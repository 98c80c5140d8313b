#pragma once

#include <cstdint>

namespace collect::analysis {

/// A number of samples, and their weight.
struct Tally {
  std::uint64_t samples = 0;
  /// The sum of the samples' periods, which is how many events they stand for. As in perf, shares
  /// are computed from this and not from `samples`.
  std::uint64_t period = 0;

  Tally& operator+=(const Tally& other) {
    samples += other.samples;
    period += other.period;
    return *this;
  }
};

/// From 0 to 100.
inline double percent(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace collect::analysis
