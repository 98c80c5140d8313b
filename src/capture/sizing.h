#pragma once

#include <cstddef>
#include <cstdint>

// How large rings and the batch pool are by default. Pure arithmetic.
namespace collect::capture {

struct RingDemand {
  std::uint64_t bytes_per_second = 0;
  std::size_t rings = 1;
  /// The reader gets to run whenever it wants to.
  bool realtime = true;
  std::uint64_t machine_memory_bytes = 0;
};

/// A power of two.
std::uint64_t default_ring_bytes(const RingDemand& demand);

/// Each wakeup makes the kernel visit every event of the ring, so more events mean fewer wakeups.
/// Chunks from BPF programs grow up to tenfold when they are expanded, so they mean more wakeups.
std::uint64_t watermark_bytes(std::uint64_t ring_bytes, std::size_t events_per_ring,
                              bool holds_chunks = false);

std::uint64_t default_pool_bytes(std::size_t readers, std::uint64_t machine_memory_bytes);

}  // namespace collect::capture
