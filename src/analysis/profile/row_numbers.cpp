#include "analysis/profile/row_numbers.h"

#include <array>

namespace collect::analysis {

RowNumbers::RowNumbers(const Profile& profile, SortKeys keys)
    : profile_(profile),
      keys_(std::move(keys)),
      group_of_origin_(profile.origin_count(), kNoGroup),
      group_of_call_(profile.call_limit(), kNoGroup) {}

std::uint32_t RowNumbers::of(std::uint32_t origin, Call call) {
  std::uint32_t& from = group_of_origin_[origin];
  std::uint32_t& code = group_of_call_[call.word];
  if (from == kNoGroup) from = group_of(origin, call, false);
  if (code == kNoGroup) code = group_of(origin, call, true);
  return rows_.intern(std::array{from, code});
}

std::uint32_t RowNumbers::group_of(std::uint32_t origin, Call call, bool of_call) {
  const Profile::Origin from = profile_.origin(origin);
  std::string labels;
  for (const SortKey key : keys_) {
    if (is_about_code(key) == of_call) (labels += profile_.label(key, from, call)) += '\0';
  }
  return groups_.try_emplace(std::move(labels), groups_.size()).first->second;
}

}  // namespace collect::analysis
