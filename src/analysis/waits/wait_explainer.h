#pragma once

#include <deque>

#include "analysis/waits/lost_time.h"
#include "analysis/waits/stack_table.h"
#include "analysis/waits/time_ledger.h"

namespace collect::analysis {

/// What one CPU runs, and has run.
struct CpuHistory {
  /// Null while it is idle, or runs a thread that the recording does not show.
  Thread* current = nullptr;
  /// What it has been doing since the end of `timeline`.
  StepId step = CauseTable::kUnrecordedCpu;
  Timeline timeline;
  /// The time of its latest scheduler event; 0 if it has had none.
  std::uint64_t last_seen = 0;
  /// When it last stopped being idle.
  std::uint64_t idle_until = 0;
};

/// By CPU number. References stay valid.
class CpuHistories {
 public:
  CpuHistory& operator[](Cpu cpu) {
    CpuHistory*& known = by_number_[static_cast<std::uint32_t>(cpu)];
    if (known == nullptr) known = &all_.emplace_back();
    return *known;
  }
  void for_each(auto&& visit) {
    for (CpuHistory& history : all_) visit(history);
  }

 private:
  std::deque<CpuHistory> all_;
  IdMap<CpuHistory*> by_number_;
};

/// Finds the causes of a wait that has ended, and charges them to its thread.
///
/// Time blocked goes to whatever the waker was doing meanwhile. The waker was running when it woke
/// the thread, so its own waits had ended and were explained already: one look at its timeline
/// follows a chain of any length. Time runnable goes to whoever had the CPU.
class WaitExplainer {
 public:
  WaitExplainer(TimeLedger& ledger, CpuHistories& cpus, const LostTime& lost,
                const StackTable& stacks)
      : ledger_(ledger), causes_(ledger.causes()), cpus_(cpus), lost_(lost), stacks_(stacks) {}

  /// Charges `thread.wait`, up to its `runnable_until`.
  void explain(Thread& thread);

 private:
  void explain_blocked(Thread& thread);
  void explain_runnable(Thread& thread, std::uint64_t until, Cpu queue, bool stayed);
  /// Charges the time up to `until` to the causes in another timeline, behind the step `wait`.
  /// `instead(cause)` gives the reason why a cause is not to be passed on, or `WaitEnd::none`.
  void pass_on(Thread& thread, std::uint64_t until, const Activity& wait, const Timeline& other,
               StepId after_other, auto&& instead);
  [[nodiscard]] Activity blocked_activity(const Thread& thread) const;

  TimeLedger& ledger_;
  CauseTable& causes_;
  CpuHistories& cpus_;
  const LostTime& lost_;
  const StackTable& stacks_;
  /// How many pieces of other timelines may still be read. Each wait adds a few, so the work stays
  /// in proportion to the events even where each wait passes hundreds of switches.
  std::size_t credit_ = std::size_t{1} << 22U;
};

}  // namespace collect::analysis
