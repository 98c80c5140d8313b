#pragma once

#include "decode/record_visitor.h"
#include "export/perfetto/schedule.h"

namespace collect::perfetto {

/// Turns the scheduler's tracepoints, or else switch records, into calls of a `Schedule`.
class ScheduleReader {
 public:
  ScheduleReader(Schedule& schedule, Threads& threads) : schedule_(schedule), threads_(threads) {}

  /// `chosen` says which events to look at.
  void begin(const format::Metadata& metadata, const std::vector<bool>& chosen);
  /// Returns whether the schedule now shows the sample.
  bool on_sample(const decode::SampleView& view, Cpu cpu);
  void on_switch(const decode::Switch& change);
  void on_exit(Tid tid);

  /// The edges of a pause are ragged, since each event on each CPU has its own.
  bool is_paused = false;

  /// Whether the event's samples only repeat the running times that the switches give.
  [[nodiscard]] bool repeats_switches(std::size_t event) const;
  /// The tracepoints number threads differently from the other records.
  [[nodiscard]] bool is_from_pid_namespace() const { return is_from_pid_namespace_; }
  [[nodiscard]] std::uint64_t switches_without_cpu() const { return switches_without_cpu_; }

 private:
  Thread* thread_named(Tid tid, std::string_view comm) {
    return tid == Tid{0} ? nullptr : &threads_.named(tid, comm);
  }
  void take_current(const format::Stamp& stamp, Tid current, std::string_view comm, Cpu cpu);

  Schedule& schedule_;
  Threads& threads_;
  decode::SchedulerEvents events_;
  std::vector<bool> samples_cpu_time_;
  bool has_tracepoint_ = false;
  bool has_switch_records_ = false;
  /// sched_waking, or else sched_wakeup.
  decode::SchedulerPayload::Type wakeup_type_{};
  bool is_from_pid_namespace_ = false;
  std::uint64_t switches_without_cpu_ = 0;
};

}  // namespace collect::perfetto
