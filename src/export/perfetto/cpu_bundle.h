#pragma once

#include <protozero/varint.hpp>

#include "export/perfetto/threads.h"

namespace collect::perfetto {

/// A wake-up, as its tracepoint tells it.
struct Waking {
  std::uint64_t time;
  /// The thread that was on the CPU; 0 is the idle task.
  Tid current;
  const Thread& woken;
  Cpu target_cpu;
  std::uint8_t common_flags;
};

/// Gathers one CPU's switches and wake-ups into FtraceEventBundles. In the compact encoding each
/// field is a column of small numbers, and the thread that leaves or wakes is the one that arrived
/// last. A null thread is the idle task.
class CpuBundle {
 public:
  CpuBundle(TraceFile& file, Cpu cpu) : file_(file), cpu_(cpu) {}

  /// A time before the last switch counts as the time of that switch.
  void add_switch(std::uint64_t time, std::uint32_t prev_state, const Thread* next);
  void add_waking(const Waking& waking);
  /// The first wake-up of a thread.
  void add_birth(const Waking& waking);
  void flag_loss() { has_loss_ = true; }
  void flush();

  /// The thread that the trace has on this CPU.
  [[nodiscard]] Tid current() const { return current_; }

 private:
  /// A packed field of varints.
  class Column {
   public:
    void add(std::uint64_t value) {
      if (bytes_.size() - used_ < protozero::max_varint_length) bytes_.resize(2 * used_ + 64);
      used_ += static_cast<std::size_t>(protozero::add_varint_to_buffer(&bytes_[used_], value));
    }
    void add(int value) { add(std::uint64_t{static_cast<std::uint32_t>(value)}); }
    /// Times are given as differences.
    void add_time(std::uint64_t time) { add(time - std::exchange(last_time_, time)); }
    void move_to(Message& message, field::Tag tag);

   private:
    std::vector<char> bytes_;
    std::size_t used_ = 0;
    std::uint64_t last_time_ = 0;
  };

  std::uint64_t comm_index_of(const Thread* thread);
  [[nodiscard]] std::string comm_of(const Thread* thread) const;
  void add_first_switch(std::uint64_t time, const Thread* next);
  void add_full_event(std::uint64_t time, Tid current, std::uint8_t common_flags, field::Tag type,
                      auto&& fill);
  void count_event();

  TraceFile& file_;
  Cpu cpu_;
  Tid current_{};
  /// 0 before the first.
  std::uint64_t last_switch_time_ = 0;
  bool has_loss_ = false;

  std::size_t events_ = 0;
  /// Encoded: the events that are not compact, and the table of names.
  std::string full_events_;
  std::string comms_;
  /// By `Thread::name_serial`, and counted from 1.
  analysis::IdMap<std::size_t> comm_numbers_;
  Column switch_times_, prev_states_, next_pids_, next_prios_, next_comms_;
  Column waking_times_, woken_pids_, target_cpus_, woken_prios_, woken_comms_, waking_flags_;
};

}  // namespace collect::perfetto
