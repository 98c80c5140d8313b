#pragma once

#include <atomic>
#include <vector>

#include "capture/batch_queues.h"
#include "capture/capture_config.h"
#include "capture/duplicate_filter.h"
#include "capture/ledger.h"
#include "capture/requests.h"
#include "capture/stop_conditions.h"
#include "os/event_fd.h"
#include "os/thread_checker.h"

namespace collect::capture {

/// The number of the round that the writer waits for each reader to complete. It is 0 until rounds
/// begin. Only the writer advances it; the readers only read it.
class RoundCounter {
 public:
  void advance() {
    writer_thread_.check();
    ++round_;
  }
  [[nodiscard]] std::uint64_t current() const { return round_; }

 private:
  std::atomic<std::uint64_t> round_ = 0;
  os::ThreadChecker writer_thread_;
};

/// The objects through which a run's threads meet. All are complete before any thread starts, and
/// each guards its own state; this struct only keeps them alive together.
struct Pipeline {
  Pipeline(const CaptureConfig& settled, Requests& run_requests)
      : config(settled), requests(run_requests) {}

  const CaptureConfig config;
  Requests& requests;
  BatchQueues queues{config.pool_bytes, config.readers};
  Ledger ledger{config.ids};
  SizeLimit size_limit{config.max_bytes, requests};
  LiveEventCount live_events{requests};
  RoundCounter rounds;
  ThreadExits thread_exits;
  /// The eventfds that the writer and each reader sleep on.
  const os::EventFd writer_wakeup;
  const std::vector<os::EventFd> reader_wakeups = std::vector<os::EventFd>(config.readers);
};

}  // namespace collect::capture
