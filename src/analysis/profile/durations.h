#pragma once

#include <cstdint>
#include <map>

namespace collect::analysis {

/// The distribution of durations, to better than 1%, in memory that does not grow with their
/// number.
class Durations {
 public:
  void add(std::uint64_t ns);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] std::uint64_t longest() const { return longest_; }
  /// The least duration that `percent` of them do not exceed.
  [[nodiscard]] std::uint64_t percentile(double percent) const;

 private:
  /// By the greatest duration in each bucket.
  std::map<std::uint64_t, std::uint64_t> counts_;
  std::uint64_t count_ = 0;
  std::uint64_t longest_ = 0;
};

}  // namespace collect::analysis
