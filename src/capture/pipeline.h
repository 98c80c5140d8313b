#pragma once

#include <atomic>
#include <chrono>

#include "capture/batch_queues.h"
#include "capture/duplicate_filter.h"
#include "capture/ledger.h"
#include "capture/requests.h"
#include "event/event.h"
#include "format/record.h"

namespace collect::capture {

/// How often a quiet ring is drained, and the writer and the control thread look around.
inline constexpr std::chrono::milliseconds kTick{200};
/// The same for the ordered stream, which holds records back for two rounds.
inline constexpr std::chrono::milliseconds kLiveTick{15};

/// What the threads of one run share.
struct Pipeline {
  Pipeline(const event::Events& all_events, format::StableIds ids, std::uint64_t pool_bytes,
           std::size_t reader_count, Requests& run_requests, bool in_order = false)
      : events(all_events),
        layout(all_events.front().attr.sample_type),
        readers(reader_count),
        ordered(in_order),
        tick(in_order ? kLiveTick : kTick),
        requests(run_requests),
        queues(pool_bytes, reader_count),
        ledger(ids),
        reader_bells(reader_count) {}

  /// An open event keeps the run alive; so does whoever may still open more.
  void hold_open() { ++holds; }
  void let_go() {
    if (--holds == 0) requests.stop(StopReason::targets_exited);
  }

  /// Counts bytes against the run's size limit.
  void spend(std::size_t bytes) {
    const auto spent = static_cast<std::int64_t>(bytes);
    const std::int64_t before = bytes_left.fetch_sub(spent, std::memory_order_relaxed);
    if (before > 0 && before <= spent) requests.stop(StopReason::max_size);
  }

  const event::Events& events;
  const format::Layout layout;
  const std::size_t readers;
  /// The records go through the ordered stream, after which they are compressed and measured.
  const bool ordered;
  const std::chrono::milliseconds tick;
  Requests& requests;
  BatchQueues queues;
  Ledger ledger;
  ThreadExits endings;
  /// Set by the writer, before any reader starts.
  const os::EventFd* writer_bell = nullptr;
  /// Set by each reader, before rounds begin.
  std::vector<const os::EventFd*> reader_bells;
  /// The round that the writer waits for each reader to complete. It is 0 until rounds begin.
  std::atomic<std::uint64_t> round = 0;
  /// The ordered stream has delivered a record too late, or a thread's counts came from two
  /// sources.
  std::atomic<bool> disordered = false;
  /// A ring has been found with less room than a record may take.
  std::atomic<bool> rings_were_full = false;
  std::atomic<std::int64_t> holds = 1;
  std::atomic<std::int64_t> bytes_left = INT64_MAX;
};

}  // namespace collect::capture
