#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace collect::analysis {

/// A hash table from 64-bit keys, for lookups that happen several times for each event. It keeps
/// its values in one array, allocates nothing while it is empty, and never removes a key.
template <class Value>
class IdMap {
 public:
  /// Null if the key is absent. Pointers and references last until the next key is added.
  [[nodiscard]] Value* find(std::uint64_t key) {
    if (slots_.empty()) return nullptr;
    Slot& slot = slot_for(key);
    return slot.key == key ? &slot.value : nullptr;
  }
  /// Adds the key, with a value of zero, if it is absent. The key must not be UINT64_MAX.
  Value& operator[](std::uint64_t key) {
    if (Value* known = find(key)) return *known;
    if (2 * ++size_ > slots_.size()) grow();
    return (slot_for(key) = {key, Value{}}).value;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  /// Calls `visit(key, value)` in no particular order.
  void for_each(auto&& visit) const {
    for (const Slot& slot : slots_) {
      if (slot.key != kFree) visit(slot.key, slot.value);
    }
  }

 private:
  static constexpr std::uint64_t kFree = UINT64_MAX;
  struct Slot {
    std::uint64_t key = kFree;
    Value value{};
  };

  Slot& slot_for(std::uint64_t key) {
    constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;
    std::size_t at = ((key ^ key >> 29U) * kOdd >> 32U) & mask_;
    while (slots_[at].key != key && slots_[at].key != kFree) at = (at + 1) & mask_;
    return slots_[at];
  }
  void grow() {
    mask_ = 2 * mask_ + 1;
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(mask_ + 1))) {
      if (slot.key != kFree) slot_for(slot.key) = slot;
    }
  }

  std::vector<Slot> slots_;
  std::size_t mask_ = 1;
  std::size_t size_ = 0;
};

}  // namespace collect::analysis
