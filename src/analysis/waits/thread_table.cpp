#include "analysis/waits/thread_table.h"

#include <algorithm>

namespace collect::analysis {
namespace {

std::string with_stars_for_numbers(std::string_view name) {
  std::string pattern;
  for (const char letter : name) {
    const bool is_digit = letter >= '0' && letter <= '9';
    if (!is_digit || !pattern.ends_with('*')) pattern += is_digit ? '*' : letter;
  }
  return pattern;
}

/// No record says which threads are the kernel's. These are the ones that wake programs.
bool is_kernel_thread_name(std::string_view name) {
  constexpr std::array kStarts = {"kworker/", "ksoftirqd/", "ktimers/", "irq/",     "migration/",
                                  "jbd2/",    "xfsaild/",   "rcu_",     "rcuog/",   "rcuop/",
                                  "napi/",    "kswapd",     "kthreadd", "kcompactd"};
  return std::ranges::any_of(kStarts, [&](const char* start) { return name.starts_with(start); });
}

}  // namespace

Thread& ThreadTable::add(Tid tid) {
  Thread& thread = threads_.emplace_back();
  thread.index = static_cast<std::uint32_t>(threads_.size() - 1);
  thread.tid = tid;
  latest_[static_cast<std::uint32_t>(tid)] = &thread;
  return thread;
}

void ThreadTable::rename(Thread& thread, std::string_view name) {
  thread.comm = {};
  name.copy(thread.comm.data(), thread.comm.size());
  name = thread.name();
  thread.is_kernel_thread |= is_kernel_thread_name(name);
  const auto [found, is_new] =
      group_by_pattern_.try_emplace(with_stars_for_numbers(name), groups_.size());
  if (is_new) groups_.push_back({std::string(name)});
  ThreadGroup& group = groups_[found->second];
  if (group.name != name) group.name = found->first;
  if (thread.group != found->second) ++group.threads;
  thread.group = found->second;
}

}  // namespace collect::analysis
