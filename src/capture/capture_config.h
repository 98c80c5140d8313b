#pragma once

#include <chrono>
#include <cstdint>

#include "event/event.h"
#include "format/record.h"
#include "format/stable_ids.h"

namespace collect::capture {

/// How often a quiet ring is drained, and how often the writer and the control thread do their
/// timed work.
inline constexpr std::chrono::milliseconds kTick{200};
/// The same for a run whose records are delivered in time order. That holds each record back for
/// two rounds, so rounds must be short.
inline constexpr std::chrono::milliseconds kLiveTick{15};

/// What is settled before a run's threads start. It never changes, so any thread may read it.
struct CaptureConfig {
  const event::Events& events;
  format::StableIds ids;
  std::size_t readers = 1;
  std::uint64_t pool_bytes = 0;
  /// The records pass through the ordered stream. Compression and the size limit then apply after
  /// that stream, on the writer's thread, instead of on the readers'.
  bool ordered = false;
  /// The run ends at this size; 0 means no limit.
  std::uint64_t max_bytes = 0;
  /// `Output::unbuffered` and `Output::sample_times`.
  bool unbuffered = false;
  bool notes_sample_times = false;
  format::Layout layout{events.front().attr.sample_type};

  /// Whether someone waits for each record.
  [[nodiscard]] bool is_live() const { return ordered || unbuffered; }
  [[nodiscard]] std::chrono::milliseconds tick() const { return is_live() ? kLiveTick : kTick; }
};

}  // namespace collect::capture
