#include "analysis/waits/activity.h"

namespace collect::analysis {

std::string_view name_of(ThreadState state) {
  constexpr std::array kNames = {"running", "runnable", "blocked", "unknown"};
  return kNames.at(static_cast<std::size_t>(state));
}

std::string_view name_of(WaitKind kind) {
  constexpr std::array kNames = {
      "other",     "lock",      "disk", "network or pipe", "sleep",           "child", "page fault",
      "CPU limit", "condition", "poll", "stopped",         "uninterruptible", "idle"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(WaitEnd end) {
  constexpr std::array kNames = {"",         "timer",         "device",
                                 "network",  "interrupt",     "kernel thread",
                                 "idle CPU", "still waiting", "not recorded"};
  return kNames.at(static_cast<std::size_t>(end));
}

}  // namespace collect::analysis
