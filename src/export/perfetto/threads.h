#pragma once

#include <array>
#include <cstring>
#include <deque>

#include "analysis/waits/id_map.h"
#include "decode/scheduler_events.h"
#include "export/perfetto/trace_file.h"
#include "format/process_records.h"

namespace collect::perfetto {

struct Thread {
  Tid tid{};
  /// -1 until a record tells.
  Pid pid{-1};
  Pid parent_pid{};
  int prio = decode::SchedulerPayload::kUsualPrio;
  /// Padded with NULs, as in a tracepoint's payload.
  std::array<char, decode::SchedulerPayload::kCommBytes> comm{};
  /// Differs for each thread and each of its names.
  std::uint64_t name_serial = 0;
  /// The trace has its present name and process.
  bool is_described = false;
  /// The uuid of its track; 0 until it has one.
  std::uint64_t track = 0;

  /// These are `Schedule`'s. `cpu` is `any` unless it is running.
  Cpu cpu = Cpu::any;
  bool has_known_state = false;
  /// Its state has been known at some time.
  bool is_seen = false;
  bool has_exited = false;
  std::uint64_t left_cpu_at = 0;

  [[nodiscard]] std::string_view name() const {
    return {comm.data(), ::strnlen(comm.data(), comm.size())};
  }
};

/// The latest thread of each number. Only those that something in the trace refers to are described
/// in it. References to threads stay valid.
class Threads {
 public:
  explicit Threads(TraceFile& file) : file_(file) {}

  Thread& operator[](Tid tid) {
    Thread*& known = by_tid_[static_cast<std::uint32_t>(tid)];
    if (known == nullptr)
      known = &threads_.emplace_back(Thread{.tid = tid, .name_serial = ++serials_});
    return *known;
  }
  /// The thread that a record's stamp names.
  Thread& of(const format::Stamp& stamp) {
    Thread& thread = (*this)[stamp.tid];
    set_pid(thread, stamp.pid);
    return thread;
  }
  /// `comm` is from a tracepoint's payload, and is nearly always the name that the thread has.
  Thread& named(Tid tid, std::string_view comm) {
    Thread& thread = (*this)[tid];
    if (comm.size() == thread.comm.size() &&
        std::memcmp(comm.data(), thread.comm.data(), thread.comm.size()) != 0) {
      rename(thread, comm);
    }
    return thread;
  }
  void on_process_record(const format::ProcessRecord& record, std::uint64_t time);

  /// Call it for each thread that the trace shows at this time.
  void describe(Thread& thread, std::uint64_t time) {
    if (!thread.is_described && number(thread.pid) > 0) add_description(thread, time);
  }

 private:
  void set_pid(Thread& thread, Pid pid) {
    if (thread.pid != pid && number(pid) > 0) move_to_process(thread, pid);
  }
  void move_to_process(Thread& thread, Pid pid);
  void rename(Thread& thread, std::string_view name);
  void add_description(Thread& thread, std::uint64_t time);

  TraceFile& file_;
  std::deque<Thread> threads_;
  analysis::IdMap<Thread*> by_tid_;
  std::uint64_t serials_ = 0;
};

}  // namespace collect::perfetto
