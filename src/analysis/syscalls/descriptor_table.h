#pragma once

#include <map>
#include <unordered_map>

#include "analysis/syscalls/traced_call.h"

namespace collect::analysis {

/// What each process's descriptors stand for. When in doubt it forgets, since no name is better
/// than a wrong one. The working directory is the descriptor AT_FDCWD.
class DescriptorTable {
 public:
  /// For a live trace, before it starts: the command will have our standard descriptors and working
  /// directory, and running processes have those that /proc shows.
  void expect_command();
  void expect_attach(const std::vector<Pid>& processes);
  /// Call it as soon as the trace runs. Later calls do nothing.
  void on_attached();
  void on_first_sample(Pid pid);

  /// Names the descriptors among the arguments. A close counts from here, because another thread
  /// can be given the number before it returns.
  void on_entry(TracedCall& call);
  void on_return(const TracedCall& call);
  void on_fork(Pid parent, Pid child);
  void on_exec(Pid pid);
  void forget(Pid pid) { processes_.erase(pid); }
  void forget_all() { processes_.clear(); }

 private:
  using Descriptors = std::map<int, DescriptorName>;

  /// Those that a live process has now; none if /proc does not tell.
  static Descriptors read_from_proc(Pid pid);
  [[nodiscard]] DescriptorName find(Pid pid, int fd) const;
  void set(Pid pid, int fd, DescriptorName name);
  Descriptors& own_copy(Pid pid);

  /// A child shares its parent's until either changes them.
  std::unordered_map<Pid, std::shared_ptr<Descriptors>> processes_;
  std::shared_ptr<Descriptors> of_command_;
  bool is_attaching_ = false;
  DescriptorName socket_ = std::make_shared<const std::string>("socket");
  DescriptorName pipe_ = std::make_shared<const std::string>("pipe");
};

}  // namespace collect::analysis
