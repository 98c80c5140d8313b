#pragma once

#include "attach/event_set.h"
#include "capture/ring.h"

namespace collect::record {

/// Gathers the PERF_RECORD_READs of `Sampling::thread_counts`, on the control thread.
///
/// An exiting thread writes such a record into the ring of every CPU, though a ring allows for
/// writers on only one CPU at a time. With `inherit_stat` on the sampling events, samples would
/// vanish uncounted. So each event gets a copy that only counts, with a ring to itself, where the
/// event's mutex keeps the writers apart.
class ThreadCounts {
 public:
  /// Throws if a copy cannot be opened.
  ThreadCounts(const Options& options, const attach::EventSet& events, bool paused,
               os::Notes& notes);

  void set_counting(bool on);
  /// The records since the last call, with the ids that the file declares.
  format::Buffer take_records();

 private:
  struct Counter {
    std::size_t event;
    std::shared_ptr<capture::Ring> ring;
    os::Fd fd;
  };

  void open(std::size_t index, event::Place place, std::uint64_t ring_bytes, bool enable_on_exec);
  void relabel(std::span<std::byte> record, const Counter& counter) const;

  const attach::EventSet& events_;
  os::Notes& notes_;
  /// Another user's set-uid programs cannot be opened, and are left out.
  bool may_skip_;
  std::vector<Counter> counters_;
};

}  // namespace collect::record
