#include "tasks/task_table.h"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

namespace collect::tasks {

namespace {

bool is_code_of_file(const format::Mmap& mmap) {
  return (mmap.protection & PROT_EXEC) != 0 && (mmap.inode != 0 || !mmap.build_id.empty()) &&
         !mmap.path.starts_with("/memfd:") && !mmap.path.starts_with("/anon_hugepage");
}

/// The kernel reports no munmap, so new memory in a library's place usually means that the library
/// was unloaded. But a program cannot be, and only a copy lies on whole huge pages within the code.
bool is_copy_of_code(const AddressSpace& space, const format::Mmap& mmap) {
  constexpr std::uint64_t kHugePage = 2 << 20;
  if (!mmap.build_id.empty() || mmap.kernel) return false;
  if (mmap.path != "//anon" && !mmap.path.ends_with(" (deleted)")) return false;
  const format::Mmap* old = space.find(mmap.start);
  if (old == nullptr || !is_code_of_file(*old) || old->path == mmap.path) return false;
  if (mmap.start + mmap.length > format::round_up(old->start + old->length, kHugePage))
    return false;
  if (mmap.start % kHugePage == 0 && mmap.length % kHugePage == 0) return true;
  return space.program && space.program->path == old->path &&
         mmap.start + mmap.length <= old->start + old->length;
}

}  // namespace

void AddressSpace::add(format::Mmap mmap, bool keep_history) {
  const std::uint64_t end = mmap.start + mmap.length;
  if (end <= mmap.start || is_copy_of_code(*this, mmap)) return;
  auto it = maps.upper_bound(mmap.start);
  if (find(mmap.start) != nullptr) --it;
  const auto keep = [&](const format::Mmap& old, std::uint64_t from, std::uint64_t to) {
    auto part = std::make_shared<format::Mmap>(old);
    part->offset += from - old.start;
    part->start = from;
    part->length = to - from;
    part->since = mmap.since;
    maps[from] = std::move(part);
  };
  while (it != maps.end() && it->first < end) {
    const auto old = it->second;
    it = maps.erase(it);
    if (keep_history) replaced.push_back({old, mmap.since});
    if (old->start < mmap.start) keep(*old, old->start, mmap.start);
    if (old->start + old->length > end) keep(*old, end, old->start + old->length);
  }
  const std::uint64_t start = mmap.start;
  const auto& added = maps[start] = std::make_shared<const format::Mmap>(std::move(mmap));
  if (!program && is_code_of_file(*added)) program = added;
}

const format::Mmap* AddressSpace::find(std::uint64_t address) const {
  auto it = maps.upper_bound(address);
  if (it == maps.begin()) return nullptr;
  const format::Mmap& mmap = *(--it)->second;
  return address - mmap.start < mmap.length ? &mmap : nullptr;
}

void TaskTable::apply(format::ProcessRecord record, std::uint64_t time) {
  std::visit([&](auto& each) { on(each, time); }, record);
}

const Task* TaskTable::find(Tid tid) const {
  const auto found = tasks_.find(tid);
  return found == tasks_.end() ? nullptr : &found->second;
}

const format::KernelSymbol* TaskTable::find_kernel_symbol(std::uint64_t address) const {
  auto it = kernel_symbols_.upper_bound(address);
  if (it == kernel_symbols_.begin()) return nullptr;
  const format::KernelSymbol& symbol = (--it)->second.symbol;
  return address - symbol.address < symbol.length ? &symbol : nullptr;
}

Task& TaskTable::task(Pid pid, Tid tid, std::uint64_t time) {
  Task& found = tasks_[tid];
  if (found.space) return found;
  const Task* leader = tid == main_thread(pid) ? nullptr : find(main_thread(pid));
  found.identity = {pid, pid, tid, main_thread(pid)};
  found.since = found.named_since = time;
  found.beginning = Task::Beginning::unknown;
  found.space = leader != nullptr ? leader->space : std::make_shared<AddressSpace>();
  return found;
}

void TaskTable::retire(Tid tid, std::uint64_t time) {
  if (!keep_history_) return;
  const auto found = tasks_.find(tid);
  if (found == tasks_.end()) return;
  auto earlier_names = std::exchange(found->second.earlier_names, {});
  ended_tasks_.push_back({found->second, time});
  ended_tasks_.back().task.earlier_names = std::move(earlier_names);
  ++history_size_;
}

void TaskTable::on(const format::Comm& comm, std::uint64_t time) {
  if (comm.exec) retire(comm.tid, time);
  Task& named = task(comm.pid, comm.tid, time);
  if (comm.exec) {
    named.since = named.named_since = time;
    named.beginning = Task::Beginning::exec;
    named.space_before_exec = std::exchange(named.space, std::make_shared<AddressSpace>());
  } else if (keep_history_ && named.name && time != 0) {
    named.earlier_names.push_back({std::move(*named.name), named.named_since, time});
    named.named_since = time;
    ++history_size_;
  }
  named.name = comm.name;
}

void TaskTable::on(const format::Fork& fork, std::uint64_t time) {
  Task child{fork, std::nullopt, time, Task::Beginning::birth, nullptr, std::nullopt};
  // Old versions of perf mark what they synthesize only by its time.
  const bool inherits = !fork.synthesized && time != 0;
  const Task* parent = inherits ? find(fork.parent_tid) : nullptr;
  if (parent != nullptr) child.name = parent->name;
  if (fork.pid == fork.parent_pid) {
    child.space = task(fork.pid, inherits ? fork.parent_tid : main_thread(fork.pid), time).space;
  } else {
    child.space = std::make_shared<AddressSpace>();
    if (parent != nullptr) {
      child.space->maps = parent->space->maps;
      child.space->program = parent->space->program;
      child.space->version = parent->space->version;
    }
  }
  retire(fork.tid, time);
  tasks_.insert_or_assign(fork.tid, std::move(child));
}

void TaskTable::on(const format::Exit& exit, std::uint64_t time) {
  retire(exit.tid, time);
  tasks_.erase(exit.tid);
}

void TaskTable::on(format::Mmap& mmap, std::uint64_t time) {
  AddressSpace& space = mmap.kernel ? kernel_ : *task(mmap.pid, mmap.tid, time).space;
  const bool keeps_history = keep_history_ && !mmap.kernel;
  const std::size_t replaced_before = space.replaced.size();
  mmap.since = time;
  space.add(std::move(mmap), keeps_history);
  history_size_ += space.replaced.size() - replaced_before;
  space.version = ++last_version_;
}

void TaskTable::on(format::KernelSymbol& symbol, std::uint64_t time) {
  const std::uint64_t address = symbol.address;
  kernel_.version = ++last_version_;
  if (auto old = kernel_symbols_.extract(address); old && keep_history_) {
    old.mapped().until = time;
    removed_symbols_.push_back(std::move(old.mapped()));
    ++history_size_;
  }
  if (!symbol.removed) kernel_symbols_[address] = {std::move(symbol), time};
}

void TaskTable::on(const format::Namespaces& namespaces, std::uint64_t time) {
  task(namespaces.pid, namespaces.tid, time).namespaces = namespaces;
}

}  // namespace collect::tasks
