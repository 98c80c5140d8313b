#include "export/perfetto/threads.h"

#include "os/text.h"

namespace collect::perfetto {

void Threads::on_process_record(const format::ProcessRecord& record, std::uint64_t time) {
  if (const auto* comm = std::get_if<format::Comm>(&record)) {
    Thread& thread = (*this)[comm->tid];
    set_pid(thread, comm->pid);
    rename(thread, comm->name);
  } else if (const auto* fork = std::get_if<format::Fork>(&record)) {
    Thread& child = (*this)[fork->tid];
    set_pid(child, fork->pid);
    child.parent_pid = fork->parent_pid;
    if (time == 0 || fork->synthesized) return;
    child.track = 0;
    child.is_described = child.has_exited = false;
    child.is_seen = child.has_known_state = true;
    child.left_cpu_at = time;
    rename(child, std::string((*this)[fork->parent_tid].name()));
  }
}

void Threads::move_to_process(Thread& thread, Pid pid) {
  thread.pid = pid;
  thread.track = 0;
  thread.is_described = false;
}

void Threads::rename(Thread& thread, std::string_view name) {
  name = name.substr(0, name.find('\0'));
  if (name == thread.name()) return;
  thread.comm = {};
  name.copy(thread.comm.data(), thread.comm.size());
  thread.name_serial = ++serials_;
  thread.is_described = false;
}

void Threads::add_description(Thread& thread, std::uint64_t time) {
  thread.is_described = true;
  const bool is_main = thread.tid == main_thread(thread.pid);
  // The main thread gives the process its name.
  if (!is_main) describe(of({thread.pid, main_thread(thread.pid)}), time);
  const std::string name = os::printable(thread.name());
  file_.add_packet([&](Message& packet) {
    packet.add_uint64(field::packet::kTimestamp, time);
    Message tree(packet, field::packet::kProcessTree);
    if (is_main) {
      Message process(tree, field::process_tree::kProcesses);
      process.add_int32(field::process::kPid, number(thread.pid));
      process.add_int32(field::process::kPpid, number(thread.parent_pid));
      process.add_string(field::process::kCmdline, name);
    }
    Message entry(tree, field::process_tree::kThreads);
    entry.add_int32(field::thread::kTid, number(thread.tid));
    if (!name.empty()) entry.add_string(field::thread::kName, name);
    entry.add_int32(field::thread::kTgid, number(thread.pid));
  });
}

}  // namespace collect::perfetto
