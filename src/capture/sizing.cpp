#include "capture/sizing.h"

#include <algorithm>
#include <bit>

#include "capture/batch_queues.h"
#include "os/units.h"

namespace collect::capture {

std::uint64_t default_ring_bytes(const RingDemand& demand) {
  constexpr std::uint64_t kUsualLeast = 512 * kKiB;
  constexpr std::uint64_t kMost = 16 * kMiB;
  constexpr std::uint64_t kMostForAll = 512 * kMiB;
  constexpr std::uint64_t kLeast = 128 * kKiB;
  // Room for the longest wait for a CPU that is to be expected: 0.1 s, or else 2 s.
  const std::uint64_t wanted =
      demand.realtime ? demand.bytes_per_second / 10 : demand.bytes_per_second * 2;
  const std::uint64_t share = std::min(kMostForAll, demand.machine_memory_bytes / 8) /
                              std::max<std::size_t>(demand.rings, 1);
  return std::max(kLeast, std::min(std::bit_ceil(std::clamp(wanted, kUsualLeast, kMost)),
                                   std::bit_floor(share)));
}

std::uint64_t watermark_bytes(std::uint64_t ring_bytes, std::size_t events_per_ring,
                              bool holds_chunks) {
  const std::uint64_t usual = holds_chunks ? 256 * kKiB : 2 * kMiB;
  return std::min<std::uint64_t>(ring_bytes / 4, std::max(usual, events_per_ring * kKiB));
}

std::uint64_t default_pool_bytes(std::size_t readers, std::uint64_t machine_memory_bytes) {
  const auto wanted = std::clamp<std::uint64_t>(readers * 8 * kMiB, 256 * kMiB, kGiB);
  return std::max(BatchQueues::smallest_pool_bytes(readers),
                  std::min(wanted, machine_memory_bytes / 8));
}

}  // namespace collect::capture
