#pragma once

#include <optional>

#include "attach/attachment.h"
#include "attach/exec_watch.h"
#include "attach/fork_check.h"
#include "attach/fork_tracker.h"
#include "attach/opener.h"
#include "os/scheduling.h"
#include "tasks/describe_tasks.h"
#include "tasks/tasks.h"

namespace collect::attach {

/// Records a launched command or running tasks. Only the control thread uses this.
///
/// `ProcessAttacher` gives each running thread the events exactly once, and later threads inherit
/// them. One case can remain: a thread that was inside a fork throughout the attach, as happens
/// among thousands of busy threads. Its child is found from FORK records while the run goes on. The
/// recording has begun by then, so nothing can be closed: the child is opened whether or not it has
/// inherited, and `DuplicateFilter` drops any duplicates.
class TaskAttachment final : public Attachment {
 public:
  TaskAttachment(const Options& options, const EventSet& events, Opener& opener,
                 capture::ReaderPool& readers, const capture::Requests& requests,
                 Scheduling scheduling, os::Notes& notes);

  void begin(format::SynthesizedRecords& description) override;
  void on_launch() override;
  void on_all_hung_up() override;
  void follow() override;
  [[nodiscard]] bool may_return() const override { return false; }
  [[nodiscard]] std::uint64_t ring_bytes() const override { return factory_.ring_bytes(); }

 private:
  /// For threads whose children are not followed, and for a command that has not started yet.
  void open_thread(Tid tid, bool inherit);
  void attach_processes(tasks::TaskDescriber& describer);
  /// A thread that exited before /proc was read is known only from its child's FORK record. Without
  /// a name, it would leave all its descendants nameless.
  void describe_exited_parents(tasks::TaskDescriber& describer);

  /// Opens the threads that `forks_` does not know to have the events.
  void open_late_children(ForkTracker& forks);
  /// Takes the readers' FORK records.
  std::vector<capture::ForkEvent> take_births();
  /// Tells `forks` of the births. Returns whether a thread was born that may lack events.
  bool read_forks(ForkTracker& forks, const std::vector<Tid>& at_rest = {});
  void set_watching_forks(bool watch);

  const Options& options_;
  const EventSet& events_;
  Opener& opener_;
  capture::ReaderPool& readers_;
  const capture::Requests& requests_;
  os::Notes& notes_;
  tasks::Tasks tasks_;
  std::vector<Tid> first_threads_;
  os::CpuSet cpus_;
  /// Set if each thread needs separate rings for its hardware events.
  std::optional<perf_event_attr> hardware_ring_owner_;
  capture::RingFactory factory_;
  /// Held only while more events may be opened.
  std::map<Cpu, capture::RingPair> rings_;
  /// The births so far, until the target has been described.
  std::optional<std::vector<capture::ForkEvent>> first_births_;
  std::optional<ExecWatch> exec_watch_;
  /// Set while any thread may be inside a fork that began before its events were opened.
  std::optional<ForkTracker> forks_;
  ForkCheck fork_check_;
  int late_rounds_ = 0;
  std::size_t opened_ = 0;
  std::uint64_t ticks_ = 0;
  os::Pacer pacer_;
};

}  // namespace collect::attach
