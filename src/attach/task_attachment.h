#pragma once

#include <optional>

#include "attach/attachment.h"
#include "attach/fork_tracker.h"
#include "attach/opener.h"
#include "os/scheduling.h"
#include "tasks/tasks.h"

namespace collect::attach {

/// Records a launched command or running tasks. Each running thread needs events of its own, while
/// new ones inherit them; one that is born in between is opened too, and its copies are dropped.
class TaskAttachment final : public Attachment {
 public:
  TaskAttachment(const Options& options, const EventSet& events, Opener& opener,
                 capture::ReaderPool& readers, const capture::Requests& requests,
                 Scheduling scheduling, os::Notes& notes);

  void begin(format::SynthesizedRecords& description) override;
  void follow() override;
  [[nodiscard]] bool may_return() const override { return false; }
  [[nodiscard]] std::uint64_t ring_bytes() const override { return factory_.ring_bytes(); }

 private:
  void attach();
  /// Lists the processes' threads and opens the new ones, until there are none. False if it gave
  /// up.
  bool cover_newcomers();
  void open_threads(const std::vector<Tid>& threads, bool inherit, bool late);
  /// Returns whether a thread was born that may lack events.
  bool gather_forks(const std::vector<Tid>& at_rest = {});
  /// The doubtful threads that are asleep, gone, or have been in user mode since the last look.
  std::vector<Tid> threads_at_rest();
  void stop_following();

  const Options& options_;
  const EventSet& events_;
  Opener& opener_;
  capture::ReaderPool& readers_;
  const capture::Requests& requests_;
  os::Notes& notes_;
  tasks::Tasks tasks_;
  std::vector<Tid> first_threads_;
  os::CpuSet cpus_;
  capture::RingFactory factory_;
  /// Held only while more events may be opened.
  std::map<Cpu, capture::RingPair> rings_;
  /// Set while births are watched.
  std::optional<ForkTracker> forks_;
  std::unordered_map<Tid, std::uint64_t> user_ticks_;
  std::size_t opened_ = 0;
  std::uint64_t ticks_ = 0;
  os::Pacer pacer_;
};

}  // namespace collect::attach
