#include "tasks/describe_tasks.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "os/elf_file.h"
#include "os/mapping.h"
#include "os/procfs.h"

namespace collect::tasks {
namespace {

std::optional<os::ElfFile> open_file_of(const format::Mmap& mmap) {
  if (!mmap.path.starts_with('/') || mmap.inode == 0) return {};
  const std::string task = fmt::format("/proc/{}", number(mmap.tid));
  for (const std::string& path :
       {fmt::format("{}/map_files/{:x}-{:x}", task, mmap.start, mmap.start + mmap.length),
        task + "/root" + mmap.path, task + "/exe", mmap.path}) {
    if (auto file = os::ElfFile::open(path, mmap.inode)) return file;
  }
  return {};
}

/// Some programs copy their code into anonymous memory at the same address, to get huge pages. If
/// `entry` lies where the file of the entry before it has code, this makes it that file's again.
void restore_copied_code(Tid tid, const os::MapsEntry& before, os::MapsEntry& entry) {
  const bool has_no_file = entry.path.empty() || entry.path.starts_with("[anon:") ||
                           (entry.path.ends_with(" (deleted)") && entry.inode != before.inode);
  if (!(entry.protection & PROT_EXEC) || !has_no_file || before.end != entry.start) return;
  const auto file = open_file_of({.tid = tid,
                                  .start = before.start,
                                  .length = before.end - before.start,
                                  .inode = before.inode,
                                  .path = before.path});
  const auto linked_at = file ? file->address_at(before.offset) : std::nullopt;
  if (!linked_at) return;
  // The code need not start with the page, but then it reaches the page's end.
  const std::uint64_t address = *linked_at + (entry.start - before.start);
  const std::uint64_t last = os::page_size() - 1;
  std::optional<std::uint64_t> offset = file->file_offset(address);
  if (const auto later = file->file_offset(address + last); !offset && later)
    offset = *later - last;
  if (!offset) return;
  entry = {entry.start,  entry.end,    *offset,      entry.protection, before.shared,
           before.major, before.minor, before.inode, before.path};
}

}  // namespace

std::string find_build_id(const format::Mmap& mmap) {
  const auto file = open_file_of(mmap);
  return file ? file->build_id() : "";
}

void TaskDescriber::remember_name(Pid pid, Tid tid) {
  pacer_.yield_if_due();
  if (remembered_names_[pid].contains(tid)) return;
  if (auto name = os::thread_name(pid, tid)) remembered_names_[pid][tid] = std::move(*name);
}

void TaskDescriber::describe(const Tasks& tasks) {
  if (!wanted_.tasks && !wanted_.maps) return;
  for (const Pid pid : tasks.processes) {
    std::vector<Tid> threads = os::list_threads(pid);
    const std::set<Tid> listed(threads.begin(), threads.end());
    for (const auto& [tid, name] : remembered_names_[pid]) {
      if (!listed.contains(tid)) threads.push_back(tid);
    }
    describe_process(pid, threads);
  }
  std::map<Pid, std::vector<Tid>> chosen;
  for (const auto& [tid, pid] : tasks.threads) chosen[pid].push_back(tid);
  for (const auto& [pid, threads] : chosen) describe_process(pid, threads);
}

void TaskDescriber::describe_exited(Pid pid, Tid tid) {
  if (!described_.contains(main_thread(pid)) || described_.contains(tid)) return;
  if (auto name = os::thread_name(pid, main_thread(pid))) remembered_names_[pid][tid] = *name;
  describe_thread(pid, tid, pid);
}

void TaskDescriber::describe_process(Pid pid, const std::vector<Tid>& threads) {
  const auto status = os::task_status(main_thread(pid));
  if (!status) return;
  describe_thread(pid, main_thread(pid), status->parent);
  bool needs_maps = wanted_.maps && !describe_maps(pid, main_thread(pid));
  for (const Tid tid : threads) {
    if (tid == main_thread(pid)) continue;
    describe_thread(pid, tid, pid);
    if (needs_maps) needs_maps = !describe_maps(pid, tid);
  }
}

void TaskDescriber::describe_thread(Pid pid, Tid tid, Pid parent) {
  pacer_.yield_if_due();
  auto name = os::thread_name(pid, tid);
  if (const auto& known = remembered_names_[pid]; !name && known.contains(tid))
    name = known.at(tid);
  if (!name) return;
  described_.insert(tid);
  out_.add(format::Fork{pid, parent, tid, main_thread(parent)});
  out_.add(format::Comm{pid, tid, *name});
  if (!like_.namespaces) return;
  format::Namespaces namespaces{pid, tid};
  auto* link = namespaces.links.begin();
  for (const char* kind : {"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"}) {
    struct stat file {};
    ::stat(fmt::format("/proc/{}/ns/{}", number(tid), kind).c_str(), &file);
    *link++ = {file.st_dev, file.st_ino};
  }
  out_.add(namespaces);
}

bool TaskDescriber::describe_maps(Pid pid, Tid tid) {
  auto entries = os::read_maps(tid);
  for (std::size_t i = 1; i < entries.size(); ++i)
    restore_copied_code(tid, entries[i - 1], entries[i]);
  for (const os::MapsEntry& entry : entries) {
    const bool code = (entry.protection & PROT_EXEC) != 0;
    if (!code && !like_.mmap_data) continue;
    // Readers look for JIT symbols only under the name that the kernel gives such memory.
    const bool anonymous = entry.path.empty() || entry.path.starts_with("[anon:");
    format::Mmap mmap{.pid = pid,
                      .tid = tid,
                      .start = entry.start,
                      .length = entry.end - entry.start,
                      .offset = entry.offset,
                      .major = entry.major,
                      .minor = entry.minor,
                      .inode = entry.inode,
                      .protection = entry.protection,
                      .flags = static_cast<std::uint32_t>(entry.shared ? MAP_SHARED : MAP_PRIVATE),
                      .path = anonymous ? "//anon" : entry.path};
    const std::tuple file{entry.major, entry.minor, entry.inode};
    if (entry.inode != 0) {
      // Data maps too: perf takes maps of one path for one file only if their ids agree.
      auto known = build_ids_.find(file);
      if (known == build_ids_.end()) known = build_ids_.emplace(file, find_build_id(mmap)).first;
      mmap.build_id = known->second;
    }
    out_.add(mmap);
  }
  return !entries.empty();
}

}  // namespace collect::tasks
