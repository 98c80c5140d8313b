// The parts of TaskTable that turn it back into records, and choose the history that is needed.

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "tasks/sample_times.h"
#include "tasks/task_table.h"

namespace collect::tasks {
namespace {

bool is_main_thread(const Task& task) {
  return task.identity.tid == main_thread(task.identity.pid);
}

}  // namespace

/// Which parts of a table's history some sample needs: whatever held for the sample's thread at the
/// sample's time. Whatever ended after `complete_until` is needed too, as its samples may be
/// missing.
class TaskTable::Needs {
 public:
  Needs(const TaskTable& table, const SampleTimes& samples, std::uint64_t complete_until)
      : samples_(samples), complete_until_(complete_until) {
    // A thread is still sampled after its EXIT record, so a task counts until its tid is used
    // again.
    std::unordered_map<Tid, std::uint64_t> next_use;
    for (const auto& [tid, task] : table.tasks_) {
      add(task, SampleTimes::between(samples.of(tid), task.since, UINT64_MAX));
      next_use[tid] = task.since;
    }
    for (std::size_t i = table.ended_tasks_.size(); i-- > 0;) {
      const EndedTask& old = table.ended_tasks_[i];
      const Tid tid = old.task.identity.tid;
      std::uint64_t& until = next_use.try_emplace(tid, UINT64_MAX).first->second;
      const auto times = SampleTimes::between(samples.of(tid), old.task.since, until);
      if (!times.empty() || old.until > complete_until) add(old.task, times);
      until = old.task.since;
    }
    for (auto& [space, times] : spaces_) std::ranges::sort(times);
  }

  /// A reader makes an address space at its main thread's FORK or exec, so that task is needed for
  /// as long as the space is.
  [[nodiscard]] bool task(const Task& task) const {
    return tasks_.contains(&task) || (is_main_thread(task) && spaces_.contains(task.space.get()));
  }

  [[nodiscard]] bool name(const Task& task, const Task::EarlierName& name) const {
    return in_use(tasks_, &task, name.since, name.until);
  }

  [[nodiscard]] bool map(const AddressSpace& space, const AddressSpace::ReplacedMap& map) const {
    return in_use(spaces_, &space, map.mmap->since, map.until);
  }

  [[nodiscard]] bool kernel_symbol(const TimedSymbol& symbol) const {
    return symbol.until > complete_until_ || samples_.any_between(symbol.since, symbol.until);
  }

 private:
  void add(const Task& task, std::span<const std::uint64_t> times) {
    tasks_[&task] = times;
    std::vector<std::uint64_t>& of_space = spaces_[task.space.get()];
    if (!task.space->replaced.empty()) of_space.insert(of_space.end(), times.begin(), times.end());
    // The user stack of a sample taken during an exec is still that of the program before.
    if (!times.empty() && task.space_before_exec) spaces_.try_emplace(task.space_before_exec.get());
  }

  [[nodiscard]] bool in_use(const auto& times_by_owner, const auto* owner, std::uint64_t since,
                            std::uint64_t until) const {
    if (until > complete_until_) return true;
    const auto found = times_by_owner.find(owner);
    return found != times_by_owner.end() &&
           !SampleTimes::between(found->second, since, until).empty();
  }

  const SampleTimes& samples_;
  std::uint64_t complete_until_;
  /// Each with the sorted times of its samples.
  std::unordered_map<const Task*, std::span<const std::uint64_t>> tasks_;
  std::unordered_map<const AddressSpace*, std::vector<std::uint64_t>> spaces_;
};

void TaskTable::describe(format::SynthesizedRecords& out) const { describe(out, SampleTimes()); }

void TaskTable::describe(format::SynthesizedRecords& out, const SampleTimes& samples) const {
  const Needs needs(*this, samples, UINT64_MAX);
  describe_kernel(out, needs);

  std::vector<const Task*> all;
  for (const EndedTask& old : ended_tasks_) {
    if (needs.task(old.task)) all.push_back(&old.task);
  }
  for (const auto& [tid, live] : tasks_) all.push_back(&live);
  // A reader starts a process afresh at its main thread's FORK, so that goes before the others.
  std::stable_sort(all.begin(), all.end(), [&](const Task* a, const Task* b) {
    return std::pair(record_time(a->since), !is_main_thread(*a)) <
           std::pair(record_time(b->since), !is_main_thread(*b));
  });

  std::unordered_set<const AddressSpace*> described;
  for (const Task* task : all) {
    describe_task(out, *task, needs);
    if (described.insert(task->space.get()).second) describe_maps(out, *task, needs);
  }
}

void TaskTable::describe_kernel(format::SynthesizedRecords& out, const Needs& needs) const {
  for (const bool is_image : {true, false}) {
    for (const auto& [start, mmap] : kernel_.maps) {
      if (mmap->path.starts_with("[kernel.kallsyms]") == is_image) out.add(*mmap);
    }
  }
  for (const TimedSymbol& old : removed_symbols_) {
    if (!needs.kernel_symbol(old)) continue;
    format::KernelSymbol symbol = old.symbol;
    out.add(symbol, old.since);
    symbol.removed = true;
    out.add(symbol, old.until);
  }
  for (const auto& [address, live] : kernel_symbols_) out.add(live.symbol, record_time(live.since));
}

void TaskTable::describe_task(format::SynthesizedRecords& out, const Task& task,
                              const Needs& needs) const {
  const format::Fork& identity = task.identity;
  const std::uint64_t start = record_time(task.since);
  if (task.beginning == Task::Beginning::birth) out.add(identity, start);
  // The first name that is needed stands in for any before it, and marks the exec.
  bool is_first = true;
  const auto add_name = [&](const std::string& name, std::uint64_t since) {
    const bool exec = is_first && task.beginning == Task::Beginning::exec && start != 0;
    out.add(format::Comm{identity.pid, identity.tid, name, exec}, is_first ? start : since);
    is_first = false;
  };
  for (const Task::EarlierName& earlier : task.earlier_names) {
    if (needs.name(task, earlier)) add_name(earlier.name, earlier.since);
  }
  if (task.name) add_name(*task.name, task.named_since);
  if (task.namespaces) out.add(*task.namespaces, start);
}

void TaskTable::describe_maps(format::SynthesizedRecords& out, const Task& first_user,
                              const Needs& needs) const {
  const auto add = [&](format::Mmap mmap) {
    mmap.pid = first_user.identity.pid;
    mmap.tid = first_user.identity.tid;
    // A map that was inherited is older than the process.
    out.add(mmap, record_time(std::max(mmap.since, first_user.since)));
  };
  const AddressSpace& space = *first_user.space;
  for (const AddressSpace::ReplacedMap& old : space.replaced) {
    if (needs.map(space, old)) add(*old.mmap);
  }
  for (const auto& [start, mmap] : space.maps) add(*mmap);
}

void TaskTable::forget_history(const SampleTimes& samples, std::uint64_t complete_until) {
  const Needs needs(*this, samples, complete_until);
  history_size_ = 0;
  std::unordered_set<const AddressSpace*> trimmed;
  const auto trim = [&](Task& task) {
    std::erase_if(task.earlier_names, [&](const auto& name) { return !needs.name(task, name); });
    history_size_ += task.earlier_names.size();
    for (AddressSpace* space : {task.space.get(), task.space_before_exec.get()}) {
      if (space == nullptr || !trimmed.insert(space).second) continue;
      std::erase_if(space->replaced, [&](const auto& map) { return !needs.map(*space, map); });
      history_size_ += space->replaced.size();
    }
  };
  for (auto& [tid, live] : tasks_) trim(live);
  // `needs` knows tasks by their addresses, so none may move before it has been asked about.
  std::vector<EndedTask> kept;
  for (EndedTask& old : ended_tasks_) {
    if (!needs.task(old.task)) continue;
    trim(old.task);
    kept.push_back(std::move(old));
  }
  ended_tasks_ = std::move(kept);
  std::erase_if(removed_symbols_, [&](const auto& symbol) { return !needs.kernel_symbol(symbol); });
  history_size_ += ended_tasks_.size() + removed_symbols_.size();
}

}  // namespace collect::tasks
