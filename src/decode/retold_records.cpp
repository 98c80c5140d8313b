#include "decode/retold_records.h"

#include <tuple>

namespace collect::decode {

bool keep_only_news(format::ProcessRecord& record, std::uint64_t time,
                    const tasks::TaskTable& tasks) {
  if (const auto* fork = std::get_if<format::Fork>(&record)) {
    const tasks::Task* task = tasks.find(fork->tid);
    return task == nullptr || task->identity.pid != fork->pid || time > task->since;
  }
  if (auto* comm = std::get_if<format::Comm>(&record)) {
    const tasks::Task* task = tasks.find(comm->tid);
    if (task == nullptr) return true;
    comm->exec = comm->exec && time > task->since;
    return comm->exec || task->name != comm->name;
  }
  if (const auto* mmap = std::get_if<format::Mmap>(&record)) {
    const tasks::Task* task = tasks.find(mmap->tid);
    if (!mmap->kernel && task == nullptr) return true;
    const format::Mmap* known = (mmap->kernel ? tasks.kernel() : *task->space).find(mmap->start);
    const auto identity = [](const format::Mmap& map) {
      return std::tie(map.start, map.length, map.offset, map.path, map.build_id, map.inode);
    };
    return known == nullptr || identity(*known) != identity(*mmap);
  }
  return true;
}

}  // namespace collect::decode
