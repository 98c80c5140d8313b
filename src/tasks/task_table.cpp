#include "tasks/task_table.h"

#include <algorithm>
#include <utility>

namespace collect::tasks {

void AddressSpace::add(format::Mmap mmap) {
  const std::uint64_t end = mmap.start + mmap.length;
  if (end <= mmap.start) return;
  auto it = maps.upper_bound(mmap.start);
  if (find(mmap.start) != nullptr) --it;
  const auto keep = [&](const format::Mmap& old, std::uint64_t from, std::uint64_t to) {
    auto part = std::make_shared<format::Mmap>(old);
    part->offset += from - old.start;
    part->start = from;
    part->length = to - from;
    maps[from] = std::move(part);
  };
  while (it != maps.end() && it->first < end) {
    const auto old = it->second;
    it = maps.erase(it);
    if (old->start < mmap.start) keep(*old, old->start, mmap.start);
    if (old->start + old->length > end) keep(*old, end, old->start + old->length);
  }
  const std::uint64_t start = mmap.start;
  maps[start] = std::make_shared<const format::Mmap>(std::move(mmap));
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
  const format::KernelSymbol& symbol = (--it)->second;
  return address - symbol.address < symbol.length ? &symbol : nullptr;
}

Task& TaskTable::task(Pid pid, Tid tid, std::uint64_t time) {
  Task& found = tasks_[tid];
  if (found.space) return found;
  const Task* leader = tid == main_thread(pid) ? nullptr : find(main_thread(pid));
  found.identity = {pid, pid, tid, main_thread(pid)};
  found.since = time;
  found.origin = Task::Origin::rename;
  found.space = leader != nullptr ? leader->space : std::make_shared<AddressSpace>();
  return found;
}

void TaskTable::retire(Tid tid) {
  const Task* old = find(tid);
  if (old != nullptr && keep_history_) history_.push_back(*old);
}

void TaskTable::on(const format::Comm& comm, std::uint64_t time) {
  const Task* old = find(comm.tid);
  // A first name completes the task rather than changing it.
  const bool changes = comm.exec || (old != nullptr && old->name && time != 0);
  if (changes) retire(comm.tid);
  Task& named = task(comm.pid, comm.tid, time);
  named.name = comm.name;
  if (!changes) return;
  named.since = time;
  named.origin = comm.exec ? Task::Origin::exec : Task::Origin::rename;
  if (comm.exec) {
    named.space_before_exec =
        std::exchange(named.space, std::make_shared<AddressSpace>(AddressSpace{time, {}}));
  }
}

void TaskTable::on(const format::Fork& fork, std::uint64_t time) {
  Task child{fork, std::nullopt, time, Task::Origin::birth, nullptr, std::nullopt};
  const Task* parent = find(fork.parent_tid);
  const bool thread = fork.pid == fork.parent_pid;
  // Time 0 describes a task that was already running, which has a name and maps of its own.
  if (parent != nullptr && time != 0) child.name = parent->name;
  if (thread) {
    child.space = task(fork.pid, fork.parent_tid, time).space;
  } else {
    child.space = std::make_shared<AddressSpace>(AddressSpace{time, {}});
    if (parent != nullptr && time != 0) {
      child.space->maps = parent->space->maps;
      child.space->version = parent->space->version;
    }
  }
  retire(fork.tid);
  tasks_.insert_or_assign(fork.tid, std::move(child));
}

void TaskTable::on(const format::Exit& exit, std::uint64_t /*time*/) {
  retire(exit.tid);
  tasks_.erase(exit.tid);
}

void TaskTable::on(format::Mmap& mmap, std::uint64_t time) {
  AddressSpace& space = mmap.kernel ? kernel_ : *task(mmap.pid, mmap.tid, time).space;
  space.add(std::move(mmap));
  space.version = ++last_version_;
}

void TaskTable::on(format::KernelSymbol& symbol, std::uint64_t /*time*/) {
  const std::uint64_t address = symbol.address;
  kernel_.version = ++last_version_;
  if (symbol.removed) {
    kernel_symbols_.erase(address);
  } else {
    kernel_symbols_[address] = std::move(symbol);
  }
}

void TaskTable::on(const format::Namespaces& namespaces, std::uint64_t time) {
  task(namespaces.pid, namespaces.tid, time).namespaces = namespaces;
}

void TaskTable::describe(format::SynthesizedRecords& out) const {
  for (const auto& [start, mmap] : kernel_.maps) {
    if (mmap->path.starts_with("[kernel.kallsyms]")) out.add(*mmap);
  }
  for (const auto& [start, mmap] : kernel_.maps) {
    if (!mmap->path.starts_with("[kernel.kallsyms]")) out.add(*mmap);
  }
  for (const auto& [address, symbol] : kernel_symbols_) out.add(symbol);

  std::vector<const Task*> all;
  all.reserve(history_.size() + tasks_.size());
  for (const Task& old : history_) all.push_back(&old);
  for (const auto& [tid, live] : tasks_) all.push_back(&live);
  const auto time_of = [&](const Task* task) { return keep_history_ ? task->since : 0; };
  // A reader starts a process afresh at its main thread's FORK, so that goes before the others.
  std::stable_sort(all.begin(), all.end(), [&](const Task* a, const Task* b) {
    return std::pair(time_of(a), a->identity.tid != main_thread(a->identity.pid)) <
           std::pair(time_of(b), b->identity.tid != main_thread(b->identity.pid));
  });

  std::unordered_set<const AddressSpace*> described;
  for (const Task* each : all) {
    const format::Fork& identity = each->identity;
    const std::uint64_t time = time_of(each);
    if (each->origin == Task::Origin::birth) out.add(identity, time);
    const bool exec = each->origin == Task::Origin::exec && time != 0;
    if (each->name) out.add(format::Comm{identity.pid, identity.tid, *each->name, exec}, time);
    if (each->namespaces) out.add(*each->namespaces, time);
    if (!described.insert(each->space.get()).second) continue;
    for (const auto& [start, shared] : each->space->maps) {
      format::Mmap mmap = *shared;
      mmap.pid = identity.pid;
      mmap.tid = identity.tid;
      out.add(mmap, time);
    }
  }
}

void TaskTable::forget_history(std::size_t oldest, const std::unordered_set<Tid>& but) {
  const auto end = history_.begin() + static_cast<std::ptrdiff_t>(oldest);
  const auto unwanted = [&](const Task& old) { return !but.contains(old.identity.tid); };
  history_.erase(std::remove_if(history_.begin(), end, unwanted), end);
}

}  // namespace collect::tasks
