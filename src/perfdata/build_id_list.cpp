#include "perfdata/build_id_list.h"

#include <sys/mman.h>

#include "format/process_records.h"
#include "tasks/describe_tasks.h"

namespace collect::perfdata {

void BuildIdList::add(format::Bytes records) {
  format::for_each_record(records, [&](format::Bytes record) {
    if (format::header_of(record).type != PERF_RECORD_MMAP2) return;
    auto decoded = format::decode_process_record(record);
    if (!decoded) return;
    auto& mmap = std::get<format::Mmap>(*decoded);
    if (!(mmap.protection & PROT_EXEC)) return;
    // The kernel gives no id before 5.12, nor when the file's first page is not in memory.
    if (mmap.build_id.empty() && read_.emplace(mmap.major, mmap.minor, mmap.inode).second) {
      mmap.build_id = tasks::find_build_id(mmap);
    }
    if (mmap.build_id.empty()) return;
    if (mmap.kernel && mmap.path.starts_with('[')) mmap.path.erase(mmap.path.find(']') + 1);
    auto& known =
        by_path_.try_emplace(mmap.path, format::BuildId{mmap.build_id, mmap.kernel}).first->second;
    if (known.bytes != mmap.build_id) known.bytes.clear();
  });
}

format::BuildIds BuildIdList::build_ids() const {
  format::BuildIds certain = by_path_;
  std::erase_if(certain, [](const auto& entry) { return entry.second.bytes.empty(); });
  return certain;
}

}  // namespace collect::perfdata
