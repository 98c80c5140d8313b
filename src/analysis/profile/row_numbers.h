#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/profile/profile.h"

namespace collect::analysis {

/// Gives the same number to the pairs of an origin and a call whose labels in a table are equal.
/// The numbers count up from 0. Labels are costly to make, so each origin and each call is labelled
/// only once.
class RowNumbers {
 public:
  /// `keys` must be among the profile's, and the profile must be complete.
  RowNumbers(const Profile& profile, SortKeys keys);

  std::uint32_t of(std::uint32_t origin, Call call);

 private:
  static constexpr std::uint32_t kNoGroup = UINT32_MAX;

  /// The same number for equal labels, of either the call or the origin.
  std::uint32_t group_of(std::uint32_t origin, Call call, bool of_call);

  const Profile& profile_;
  SortKeys keys_;
  std::vector<std::uint32_t> group_of_origin_;
  std::vector<std::uint32_t> group_of_call_;
  std::unordered_map<std::string, std::uint32_t> groups_;
  SequenceTable rows_;
};

}  // namespace collect::analysis
