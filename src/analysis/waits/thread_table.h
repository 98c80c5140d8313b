#pragma once

#include <collect/ids.h>

#include <array>
#include <cstring>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/waits/id_map.h"
#include "analysis/waits/timeline.h"
#include "decode/scheduler_events.h"

namespace collect::analysis {

/// How often a thread did one thing, and how long its longest such wait was.
struct Occurrences {
  std::uint64_t count = 0;
  std::uint64_t longest_ns = 0;
  /// The time in waits that each lasted at least `kLongWaitNs`.
  std::uint64_t long_waits_ns = 0;

  static constexpr std::uint64_t kLongWaitNs = 250'000'000;
};

/// A thread, from its birth or the start of the recording, with all that is known of its time.
struct Thread {
  /// `unseen`: no event has told its state yet, or none since its events were lost.
  enum class Phase : std::uint8_t { unseen, running, runnable, blocked, ended };

  /// A time off the CPU that is not in the timeline yet. It starts at the timeline's end.
  struct Wait {
    std::uint64_t blocked_until = 0;
    /// When the thread was back on a CPU; 0 until then.
    std::uint64_t runnable_until = 0;
    /// Null unless a thread ended the wait. Otherwise `end` says what did.
    Thread* waker = nullptr;
    WaitEnd end = WaitEnd::none;
    /// The letter of its state when it left the CPU.
    char state = 'S';
    StackId stack = kNoStack;
    /// Where it was queued last.
    Cpu cpu = Cpu::any;
    /// A CPU sample that came between the wait's end and its stack; the time is 0 if none did.
    std::uint64_t sample_time = 0;
    StepId sample_step = 0;
  };
  /// The thread was queued on `cpu` until it was moved.
  struct EarlierQueue {
    std::uint64_t until;
    Cpu cpu;
  };

  std::uint32_t index = 0;
  std::uint32_t group = 0;
  Tid tid{};
  /// -1 until a record tells.
  Pid pid{-1};
  /// The step for running without a stack, which is needed at every switch.
  StepId running_step = 0;
  Phase phase = Phase::unseen;
  bool is_kernel_thread = false;
  /// It belongs to what was recorded, as opposed to the rest of the machine.
  bool is_target = false;
  bool children_are_targets = false;
  /// It is a launched command, whose time counts only from its exec.
  bool awaits_exec = false;
  bool has_run = false;
  /// Where it runs, or ran last.
  Cpu cpu = Cpu::any;
  /// How many other threads' waits have it as their waker, and so still need its timeline.
  std::uint32_t readers = 0;
  /// When it was last woken while it was still on its CPU; 0 if it has not been in this run.
  std::uint64_t woken_early_at = 0;
  /// When its events stopped making sense; 0 if they have not.
  std::uint64_t lost_at = 0;
  /// Of its PERF_RECORD_EXIT, which comes a little before its last switch; 0 if there was none.
  std::uint64_t exit_time = 0;
  /// Padded with NULs, as in a tracepoint's payload.
  std::array<char, decode::SchedulerPayload::kCommBytes> comm{};

  Wait wait;
  std::vector<EarlierQueue> earlier_queues;
  Timeline timeline;
  /// When its open spans began, outermost first.
  std::vector<std::uint64_t> span_starts;

  /// Of the first time that was counted.
  std::uint64_t start_ns = 0;
  /// By `Cause::key`.
  IdMap<std::uint64_t> ns_by_cause;
  /// Its blocked waits and CPU samples, by `Activity::key`.
  IdMap<Occurrences> occurrences;

  [[nodiscard]] std::string_view name() const {
    return {comm.data(), ::strnlen(comm.data(), comm.size())};
  }
};

/// Threads of one kind: their names differ at most in their numbers.
struct ThreadGroup {
  /// Such as "worker-*", or the name itself while all its threads have had the same one.
  std::string name;
  /// How many have had such a name at some time.
  std::uint32_t threads = 0;
};

/// Every thread that a recording mentions. References to threads stay valid.
class ThreadTable {
 public:
  /// The latest thread with this number; null if there has been none.
  Thread* find(Tid tid) {
    Thread* const* found = latest_.find(static_cast<std::uint32_t>(tid));
    return found != nullptr ? *found : nullptr;
  }
  Thread& add(Tid tid);

  /// `comm` is from a tracepoint's payload, and is nearly always the name that the thread has.
  void update_name(Thread& thread, std::string_view comm) {
    if (comm.size() == thread.comm.size() &&
        std::memcmp(comm.data(), thread.comm.data(), thread.comm.size()) != 0) {
      rename(thread, comm);
    }
  }
  void rename(Thread& thread, std::string_view name);

  [[nodiscard]] std::deque<Thread>& all() { return threads_; }
  [[nodiscard]] const std::deque<Thread>& all() const { return threads_; }
  [[nodiscard]] const ThreadGroup& group(std::uint32_t index) const { return groups_[index]; }

 private:
  std::deque<Thread> threads_;
  IdMap<Thread*> latest_;
  /// The first is for threads without a name.
  std::vector<ThreadGroup> groups_ = std::vector<ThreadGroup>(1);
  std::map<std::string, std::uint32_t> group_by_pattern_{{"", 0}};
};

}  // namespace collect::analysis
