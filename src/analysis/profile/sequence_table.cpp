#include "analysis/profile/sequence_table.h"

#include <algorithm>
#include <utility>

namespace collect::analysis {

std::uint32_t SequenceTable::intern(Sequence words) {
  // Samples come in runs from one thread, so the previous sequence is tried before the hash table.
  // The predicate keeps the comparison inline: for a few words, memcmp would cost more.
  const auto equals = [&](std::uint32_t id) {
    return std::ranges::equal((*this)[id], words, [](auto a, auto b) { return a == b; });
  };
  if (last_ == kFree || !equals(last_)) last_ = find_or_add(words);
  return last_;
}

std::uint32_t SequenceTable::find_or_add(Sequence words) {
  constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;
  std::uint64_t mixed = words.size();
  for (const std::uint32_t word : words) mixed = (mixed + word) * kOdd;
  const auto hash = static_cast<std::uint32_t>((mixed ^ mixed >> 29) * kOdd >> 32);

  const std::size_t mask = slots_.size() - 1;
  std::size_t at = hash & mask;
  for (; slots_[at].id != kFree; at = (at + 1) & mask) {
    const Slot slot = slots_[at];
    if (slot.hash == hash && std::ranges::equal((*this)[slot.id], words)) return slot.id;
  }
  const auto id = static_cast<std::uint32_t>(size());
  slots_[at] = {hash, id};
  words_.insert(words_.end(), words.begin(), words.end());
  starts_.push_back(words_.size());
  if (2 * size() > slots_.size()) grow();
  return id;
}

void SequenceTable::grow() {
  const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
  const std::size_t mask = slots_.size() - 1;
  for (const Slot& slot : old) {
    if (slot.id == kFree) continue;
    std::size_t at = slot.hash & mask;
    while (slots_[at].id != kFree) at = (at + 1) & mask;
    slots_[at] = slot;
  }
}

}  // namespace collect::analysis
