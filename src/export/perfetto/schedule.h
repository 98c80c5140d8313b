#pragma once

#include <memory>

#include "analysis/waits/lost_time.h"
#include "export/perfetto/cpu_bundle.h"
#include "export/perfetto/selection.h"

namespace collect::perfetto {

/// Follows which thread is on each CPU, and writes that as switches, from which Perfetto makes its
/// CPU tracks and thread states.
///
/// Perfetto needs each switch to start from the thread that the one before ended in. So where
/// records are missing or left out, this makes up a switch to the idle task. Running time is cut
/// where `analysis::WaitModel` cuts it. A null thread is the idle task.
class Schedule {
 public:
  /// Values of `prev_state`.
  static constexpr std::uint32_t kRunnable = 0;
  static constexpr std::uint32_t kSleeping = 1;
  static constexpr std::uint32_t kDead = 16;

  Schedule(TraceFile& file, Threads& threads, const Selection& selection)
      : file_(file), threads_(threads), selection_(selection) {}

  /// Perfetto refuses a trace with a higher CPU. The calls below need one for which this holds.
  static bool can_show(Cpu cpu) { return static_cast<unsigned>(number(cpu)) < 1024; }

  /// Call it before each event. A time from the past counts as the present.
  void advance_to(std::uint64_t time) {
    if (start_ == 0) start_ = time;
    now_ = std::max(now_, time);
    if (now_ >= next_edge_) pass_edges();
  }
  /// A flight recorder's CPUs each reach back to a different time.
  bool is_dump = false;

  /// An event shows which thread is on `cpu`.
  void on_running(Thread* thread, Cpu cpu) {
    CpuState& state = state_of(cpu);
    if (state.current != thread || !state.is_known) correct_current(state, thread);
    state.last_seen = now_;
  }
  /// A sample can fall into the middle of a switch, so it is not trusted to contradict one.
  void on_cpu_sample(Thread& thread, Cpu cpu);
  /// These three follow `on_running`.
  void on_switch(Cpu cpu, std::uint32_t prev_state, Thread* next);
  void on_waking(Cpu cpu, Thread& woken, const decode::SchedulerPayload& payload);
  /// Nothing says what runs next.
  void on_switch_out(Cpu cpu, std::uint32_t prev_state);
  /// Nothing says what ran before.
  void on_switch_in(Thread& thread, Cpu cpu);

  void on_loss(Cpu cpu, std::uint64_t since) { lost_.open(cpu, since); }
  void on_gap(Cpu cpu, std::uint64_t begin, std::uint64_t end);
  /// Nothing more is known of any CPU.
  void stop_all();
  /// Records follow again, from this time on.
  void resume(std::uint64_t time);
  void finish();

  [[nodiscard]] std::uint64_t now() const { return now_; }

 private:
  struct CpuState {
    Cpu cpu;
    CpuBundle bundle;
    Thread* current = nullptr;
    bool is_known = false;
    std::uint64_t last_seen = 0;
    std::uint64_t last_change = 0;
  };

  CpuState& state_of(Cpu cpu) {
    const auto index = static_cast<std::size_t>(number(cpu));
    return index < cpus_.size() && cpus_[index] ? *cpus_[index] : add_cpu(cpu);
  }
  CpuState& add_cpu(Cpu cpu);
  void correct_current(CpuState& state, Thread* thread);
  /// The CPU's thread has left it at some time since the CPU's last event.
  void lose_current(CpuState& state);
  void change_current(CpuState& state, std::uint64_t time, std::uint32_t prev_state, Thread* next);
  void show(CpuState& state, std::uint64_t time, std::uint32_t prev_state, Thread* next);
  /// Opens and closes the selection's windows, up to the present.
  void pass_edges();

  TraceFile& file_;
  Threads& threads_;
  const Selection& selection_;
  std::vector<std::unique_ptr<CpuState>> cpus_;
  std::uint64_t start_ = 0;
  std::uint64_t now_ = 0;
  analysis::LostTime lost_;
  /// When the latest of several dumps began; 0 in the first.
  std::uint64_t resumed_at_ = 0;
  /// The window that is open, or else the next one.
  std::size_t window_ = 0;
  bool is_in_window_ = false;
  std::uint64_t last_edge_ = 0;
  std::uint64_t next_edge_ = selection_.windows().front().begin;
};

}  // namespace collect::perfetto
