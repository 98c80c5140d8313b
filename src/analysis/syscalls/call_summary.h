#pragma once

#include <map>

#include "analysis/profile/durations.h"
#include "analysis/syscalls/traced_call.h"

namespace collect::analysis {

/// Counts the calls that returned, as `strace -c` does, and how long they took.
class CallSummary {
 public:
  /// Whether it counts for each thread as well as in all.
  enum class Mode { thread, total };

  struct Row {
    std::uint64_t calls = 0;
    /// By errno.
    std::map<int, std::uint64_t> errors{};
    std::uint64_t total_ns = 0;
    /// Without the calls whose entry was not seen.
    Durations durations{};

    [[nodiscard]] std::uint64_t failed() const;
    [[nodiscard]] std::uint64_t mean_ns() const {
      return total_ns / std::max<std::uint64_t>(durations.count(), 1);
    }
  };
  /// By the call's name.
  using Rows = std::map<std::string, Row, std::less<>>;
  struct Thread {
    Pid pid{};
    std::string name{};
    Rows rows{};
  };

  explicit CallSummary(Mode mode) : mode_(mode) {}

  void add(const TracedCall& call, std::string_view name);

  [[nodiscard]] const std::map<Tid, Thread>& threads() const { return threads_; }
  [[nodiscard]] const Rows& total() const { return total_; }
  /// The greatest total time first.
  static std::vector<const Rows::value_type*> by_time(const Rows& rows);

 private:
  Mode mode_;
  std::map<Tid, Thread> threads_;
  Rows total_;
};

}  // namespace collect::analysis
