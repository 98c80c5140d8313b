#pragma once

#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "format/process_records.h"

namespace collect::tasks {

class SampleTimes;

/// The maps of one program image, which its threads share.
struct AddressSpace {
  struct ReplacedMap {
    std::shared_ptr<const format::Mmap> mmap;
    std::uint64_t until = 0;
  };

  /// By start address, and never overlapping. A fork shares the entries, which do not change.
  std::map<std::uint64_t, std::shared_ptr<const format::Mmap>> maps;
  /// In one table, spaces of the same version have the same maps. It is 0 while there are none.
  std::uint64_t version = 0;
  /// History: what `add` has replaced, oldest first. The kernel reports no munmap, so a map lasts
  /// until another takes its addresses.
  std::vector<ReplacedMap> replaced{};
  /// The first map of a file's code, which is the program's own. May be null.
  std::shared_ptr<const format::Mmap> program{};

  /// Replaces whatever the new map overlaps. But where a program has only copied its code into
  /// anonymous memory at the same address, to get huge pages, the file's map stays.
  void add(format::Mmap mmap, bool keep_history = false);
  [[nodiscard]] const format::Mmap* find(std::uint64_t address) const;
};

/// A thread, from its birth or an exec until its exit or next exec.
struct Task {
  struct EarlierName {
    std::string name;
    std::uint64_t since = 0;
    std::uint64_t until = 0;
  };

  format::Fork identity;
  /// Unknown for a thread whose birth was not seen.
  std::optional<std::string> name;
  std::uint64_t since = 0;
  /// What happened at `since`. With `unknown`, some other record mentioned the thread first.
  enum class Beginning { birth, exec, unknown } beginning = Beginning::birth;
  std::shared_ptr<AddressSpace> space;
  std::optional<format::Namespaces> namespaces;
  /// Until an exec returns, the task's user stack is still that of the program before.
  std::shared_ptr<AddressSpace> space_before_exec{};
  /// History: when it took `name`, and what it was called before, oldest first.
  std::uint64_t named_since = since;
  std::vector<EarlierName> earlier_names{};
};

/// Which tasks exist, what they are called and what they have mapped. Give it process records in
/// time order, from one thread. Readers use it to name samples, and a run to start each later file.
class TaskTable {
 public:
  /// A flight recorder's samples may be old, so it needs `keep_history`: tasks, names, maps and
  /// kernel symbols that are gone are then kept, with their times, until `forget_history`.
  explicit TaskTable(bool keep_history) : keep_history_(keep_history) {}

  void apply(format::ProcessRecord record, std::uint64_t time);

  [[nodiscard]] const Task* find(Tid tid) const;
  /// Its version also changes with the kernel's symbols.
  [[nodiscard]] const AddressSpace& kernel() const { return kernel_; }
  [[nodiscard]] const format::KernelSymbol* find_kernel_symbol(std::uint64_t address) const;

  /// Adds records from which a reader learns the present state.
  void describe(format::SynthesizedRecords& out) const;
  /// The same, and also the history that `samples` need. With history the records carry their
  /// times, so that each sample meets the names and maps of its own moment.
  void describe(format::SynthesizedRecords& out, const SampleTimes& samples) const;

  /// How many old tasks, names, maps and symbols it holds.
  [[nodiscard]] std::size_t history_size() const { return history_size_; }
  /// Forgets the history that no sample needs. `samples` must have all the samples up to
  /// `complete_until` that may yet be dumped.
  void forget_history(const SampleTimes& samples, std::uint64_t complete_until);

 private:
  class Needs;
  struct EndedTask {
    Task task;
    std::uint64_t until = 0;
  };
  struct TimedSymbol {
    format::KernelSymbol symbol;
    std::uint64_t since = 0;
    std::uint64_t until = 0;
  };

  void on(const format::Comm& comm, std::uint64_t time);
  void on(const format::Fork& fork, std::uint64_t time);
  void on(const format::Exit& exit, std::uint64_t time);
  void on(format::Mmap& mmap, std::uint64_t time);
  void on(format::KernelSymbol& symbol, std::uint64_t time);
  void on(const format::Namespaces& namespaces, std::uint64_t time);

  /// Makes up a task whose birth was missed.
  Task& task(Pid pid, Tid tid, std::uint64_t time);
  /// Copies the task, if there is one, into the history. Its earlier names go with the copy.
  void retire(Tid tid, std::uint64_t time);

  /// Without history every record has time 0, which readers apply before all others.
  [[nodiscard]] std::uint64_t record_time(std::uint64_t time) const {
    return keep_history_ ? time : 0;
  }
  void describe_kernel(format::SynthesizedRecords& out, const Needs& needs) const;
  void describe_task(format::SynthesizedRecords& out, const Task& task, const Needs& needs) const;
  void describe_maps(format::SynthesizedRecords& out, const Task& first_user,
                     const Needs& needs) const;

  bool keep_history_;
  std::uint64_t last_version_ = 0;
  std::unordered_map<Tid, Task> tasks_;
  AddressSpace kernel_;
  std::map<std::uint64_t, TimedSymbol> kernel_symbols_;
  /// History, oldest first.
  std::vector<EndedTask> ended_tasks_;
  std::vector<TimedSymbol> removed_symbols_;
  std::size_t history_size_ = 0;
};

}  // namespace collect::tasks
