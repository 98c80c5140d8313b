#pragma once

#include <map>
#include <set>
#include <tuple>

#include "format/process_records.h"
#include "os/scheduling.h"
#include "tasks/tasks.h"

namespace collect::tasks {

/// Reads the build id of the file behind a mapping, also if that is deleted or in another mount
/// namespace. Empty if it has none, or if only another file of that name can be found.
std::string find_build_id(const format::Mmap& mmap);

/// Synthesizes FORK, COMM and MMAP2 records from /proc, for tasks that started before the kernel
/// began to report them. The control thread runs it at the start of a recording.
class TaskDescriber {
 public:
  /// It gives the kinds of record that an event with the attr `like` would have given, as far
  /// as they are `wanted`.
  TaskDescriber(format::SynthesizedRecords& out, const perf_event_attr& like,
                const Synthesis& wanted = {})
      : out_(out), like_(like), wanted_(wanted) {}

  /// Reads a thread's name now, so that `describe` includes the thread even if it has exited.
  void remember_name(Pid pid, Tid tid);
  void describe(const Tasks& tasks);
  /// If `describe` missed this thread, gives it the name of its process.
  void describe_exited(Pid pid, Tid tid);

 private:
  void describe_process(Pid pid, const std::vector<Tid>& threads);
  void describe_thread(Pid pid, Tid tid, Pid parent);
  /// False if the thread shows no maps, as when it has exited.
  bool describe_maps(Pid pid, Tid tid);

  format::SynthesizedRecords& out_;
  perf_event_attr like_;
  Synthesis wanted_;
  std::map<Pid, std::map<Tid, std::string>> remembered_names_;
  std::set<Tid> described_;
  /// By device and inode, so that each file is read once.
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint64_t>, std::string> build_ids_;
  os::Pacer pacer_;
};

}  // namespace collect::tasks
