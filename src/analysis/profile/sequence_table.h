#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace collect::analysis {

/// Interns sequences of 32-bit words, such as stacks: each distinct sequence is stored once, and
/// gets the next number from 0. All share one array, so a sequence costs no allocation of its own.
class SequenceTable {
 public:
  using Sequence = std::span<const std::uint32_t>;

  std::uint32_t intern(Sequence words);
  /// Valid until the next `intern`.
  [[nodiscard]] Sequence operator[](std::size_t id) const {
    return Sequence(words_).subspan(starts_[id], starts_[id + 1] - starts_[id]);
  }
  [[nodiscard]] std::size_t size() const { return starts_.size() - 1; }

 private:
  static constexpr std::uint32_t kFree = UINT32_MAX;
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t id = kFree;
  };

  std::uint32_t find_or_add(Sequence words);
  void grow();

  std::vector<std::uint32_t> words_;
  std::vector<std::size_t> starts_{0};
  /// A hash table with open addressing, which is kept at most half full.
  std::vector<Slot> slots_ = std::vector<Slot>(64);
  std::uint32_t last_ = kFree;
};

}  // namespace collect::analysis
