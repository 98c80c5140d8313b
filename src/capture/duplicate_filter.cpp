#include "capture/duplicate_filter.h"

namespace collect::capture {

bool DuplicateFilter::is_duplicate(const format::Stamp& stamp, Identity identity) {
  // A thread's last records, its second EXIT among them, come a little after its first EXIT.
  constexpr std::uint64_t kAfterExitNs = 50'000'000;
  constexpr std::size_t kOddStride = 40503;

  Slot& slot = slots_[(static_cast<std::size_t>(stamp.tid) + stamp.id * kOddStride) % kSlots];
  const bool known = slot.tid == stamp.tid && slot.stable_id == stamp.id;
  if (known && (slot.identity.late || identity.late) &&
      slot.identity.kernel_id != identity.kernel_id) {
    const std::uint64_t ended = exits_.last(stamp.tid);
    const bool id_reused =
        ended != 0 && slot.chosen_at <= ended + kAfterExitNs && stamp.time > ended + kAfterExitNs;
    if (!id_reused) return true;
  }
  slot = {stamp.tid, static_cast<std::uint32_t>(stamp.id), stamp.time, identity};
  return false;
}

}  // namespace collect::capture
