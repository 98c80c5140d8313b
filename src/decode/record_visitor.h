#pragma once

#include "decode/sample_view.h"

namespace collect::decode {

/// A thread left a CPU or was put on it: PERF_RECORD_SWITCH or PERF_RECORD_SWITCH_CPU_WIDE.
struct Switch {
  /// Of the thread that left or arrived.
  format::Stamp stamp;
  bool out = false;
  /// It left while it could still run.
  bool preempted = false;
  /// The next thread if `out`, and otherwise the previous one. Only a recording of whole CPUs has
  /// them; they are -1 in any other.
  Pid other_pid{-1};
  Tid other_tid{-1};
};

/// The kernel stopped an event that interrupted too often, or started it again.
struct Throttle {
  std::size_t event = 0;
  Cpu cpu = Cpu::any;
  std::uint64_t time = 0;
  bool throttled = false;
};

/// The count of one PERF_RECORD_LOST_SAMPLES.
struct Loss {
  std::size_t event = 0;
  Cpu cpu = Cpu::any;
  std::uint64_t count = 0;
  /// Of the CPU's last record before the loss; 0 if the recording does not tell.
  std::uint64_t time = 0;
};

/// A stretch of time in which one CPU's records are missing. A ring or buffer that is full is full
/// for every event, so a gap belongs to no single event.
struct Gap {
  Cpu cpu = Cpu::any;
  /// The time of the CPU's last record before the gap.
  std::uint64_t begin = 0;
  /// The time of its first record after the gap. Nothing is known of the CPU from `begin` to here.
  /// Unless `ended`, no record followed, and this is the last time in the recording.
  std::uint64_t end = 0;
  /// An estimate of when the last record was lost. It is before `end` if the program left the CPU
  /// during the gap, and can be after `end` if the recording ended during the gap.
  std::uint64_t likely_end = 0;
  bool ended = true;
  /// About how many records are missing. `RecordTotals` has the exact counts of samples.
  std::uint64_t records = 0;
};

/// A record other than a sample, undecoded.
struct RawRecord {
  std::size_t event;
  format::Bytes bytes;
  /// From its trailer.
  const format::Stamp& stamp;
  /// The thread that it is about, which for a recorder's own records is not the stamp's.
  Tid subject;
  /// They show the record's effect already.
  const tasks::TaskTable& tasks;
};

/// What a reader of records implements: `RecordDecoder` calls it in time order, on the thread that
/// feeds the decoder. The arguments are valid only during the call.
class RecordVisitor {
 public:
  RecordVisitor() = default;
  RecordVisitor(const RecordVisitor&) = delete;
  RecordVisitor& operator=(const RecordVisitor&) = delete;
  virtual ~RecordVisitor() = default;

  /// Before the first record, and again if a stream declares more events. It stays valid.
  virtual void begin(const format::Metadata& /*metadata*/) {}
  /// A sample whose user frames the kernel deferred comes late, when those frames do.
  virtual void on_sample(const SampleView& /*view*/) {}
  virtual void on_switch(const Switch& /*change*/) {}
  /// A task's birth, name or exit, or a new map. Time 0 marks what was there from the start.
  virtual void on_process_record(const format::ProcessRecord& /*record*/, std::uint64_t /*time*/) {}
  /// Each record but a sample that passes the filter, after any other call that it has caused.
  virtual void on_raw_record(const RawRecord& /*record*/) {}
  /// A FINISHED_ROUND, which only a recording that is read in file order has.
  virtual void on_round() {}
  virtual void on_throttle(const Throttle& /*throttle*/) {}
  /// Samples were dropped. In collect's recordings this comes where the gap begins, or as soon
  /// after that as the loss was counted. perf counts its losses at the end.
  virtual void on_loss(const Loss& /*loss*/) {}
  /// Timer periods passed that the kernel never sampled. No record was dropped, so there is no gap.
  virtual void on_missed_periods(const Loss& /*missed*/) {}
  /// Comes when the gap closes: with its CPU's next record, or just before `end`.
  virtual void on_gap(const Gap& /*gap*/) {}
  /// Several files are read as one, and none of them covers the time from `begin` to `end`.
  virtual void on_break(std::uint64_t /*begin*/, std::uint64_t /*end*/) {}
  /// No more records are ready for now.
  virtual void pause() {}
  virtual void end() { pause(); }
};

}  // namespace collect::decode
