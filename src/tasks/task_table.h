#pragma once

#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "format/process_records.h"

namespace collect::tasks {

/// The maps of one program image, which its threads share.
struct AddressSpace {
  std::uint64_t since = 0;
  /// By start address, and never overlapping. A fork shares the entries, which do not change.
  std::map<std::uint64_t, std::shared_ptr<const format::Mmap>> maps;
  /// In one table, spaces of the same version have the same maps. It is 0 while there are none.
  std::uint64_t version = 0;

  /// Replaces whatever it overlaps.
  void add(format::Mmap mmap);
  [[nodiscard]] const format::Mmap* find(std::uint64_t address) const;
};

/// A thread, from its birth, exec or renaming until the next of those.
struct Task {
  format::Fork identity;
  /// Unknown for a thread whose birth was not seen.
  std::optional<std::string> name;
  std::uint64_t since = 0;
  enum class Origin { birth, exec, rename } origin = Origin::birth;
  std::shared_ptr<AddressSpace> space;
  std::optional<format::Namespaces> namespaces;
  /// Until an exec returns, the task's user stack is still that of the program before.
  std::shared_ptr<AddressSpace> space_before_exec{};
};

/// Which tasks exist and what they have mapped. Give it process records in time order.
class TaskTable {
 public:
  /// With `keep_history`, tasks that have ended or changed are kept until `forget_history`.
  explicit TaskTable(bool keep_history) : keep_history_(keep_history) {}

  void apply(format::ProcessRecord record, std::uint64_t time);

  [[nodiscard]] const Task* find(Tid tid) const;
  /// Its version also changes with the kernel's symbols.
  [[nodiscard]] const AddressSpace& kernel() const { return kernel_; }
  [[nodiscard]] const format::KernelSymbol* find_kernel_symbol(std::uint64_t address) const;

  /// Adds records from which a reader learns all that the table knows. With history they carry
  /// their times, so that each old sample meets the names and maps of its own moment.
  void describe(format::SynthesizedRecords& out) const;

  [[nodiscard]] std::size_t history_size() const { return history_.size(); }
  /// Forgets the `oldest` entries of the history, but for those of the given threads.
  void forget_history(std::size_t oldest, const std::unordered_set<Tid>& but);

 private:
  void on(const format::Comm& comm, std::uint64_t time);
  void on(const format::Fork& fork, std::uint64_t time);
  void on(const format::Exit& exit, std::uint64_t time);
  void on(format::Mmap& mmap, std::uint64_t time);
  void on(format::KernelSymbol& symbol, std::uint64_t time);
  void on(const format::Namespaces& namespaces, std::uint64_t time);

  /// Makes up a task whose birth was missed.
  Task& task(Pid pid, Tid tid, std::uint64_t time);
  void retire(Tid tid);

  bool keep_history_;
  std::uint64_t last_version_ = 0;
  std::unordered_map<Tid, Task> tasks_;
  std::vector<Task> history_;
  AddressSpace kernel_;
  std::map<std::uint64_t, format::KernelSymbol> kernel_symbols_;
};

}  // namespace collect::tasks
