#pragma once

// The memory that the BPF programs share with the readers. Both C and C++ include this file.
//
// A chunk is a sequence number followed by compact records, all made of 64-bit words. A record is a
// header word, and then only those of its values that differ from the same program's previous
// record in that chunk. So a chunk can be decoded without any other.
//
//   bits  0-13  which values follow: the full time, the task, then each of the program's words
//   bits 14-24  the slot, which says what happened
//   bits 25-32  the tracepoint's common_flags
//   bits 33-36  its common_preempt_count
//   bits 37-63  nanoseconds since the previous record, unless the full time follows

#include <linux/types.h>

#include "bpf/wait_settings.h"
#include "syscalls/copying.h"

#ifdef __cplusplus
namespace collect::bpf {
#endif

enum {
  kMaxPrograms = 64,
  /// The most words that one program may record.
  kMaxWords = 12,

  /// A program's slot is its number. Native system calls below this number have a slot each, so
  /// that they can be chosen, and their loss counted, one by one.
  kSyscallSlots = 512,
  kFirstEnterSlot = kMaxPrograms,
  kFirstExitSlot = kFirstEnterSlot + kSyscallSlots,
  kSlots = kFirstExitSlot + kSyscallSlots,
  kSysEnterProgram = 0,
  kSysExitProgram = 1,

  kHasTime = 1 << 0,
  kHasTask = 1 << 1,
  kFirstWordBit = 2,
  kSlotShift = 14,
  kFlagsShift = 25,
  kPreemptCountShift = 33,
  kTimeDeltaShift = 37,

  kMaxRecordBytes = 8 * (3 + kMaxWords),
  kMaxChunkBytes = 8192,
  /// A cursor is the stage's sequence number, shifted by this, plus the bytes of its records.
  kSequenceShift = 16,
  /// The sequence number of a chunk whose one record never was in the stage.
  kUnstaged = -1,

  /// Marks the pid or tid in a record's task as one that an exiting task has given up. A sample has
  /// -1 there, while the payload's common_pid still has the tid.
  kIdReleased = 1 << 30,

  /// The entries of the map `targets`, which has a byte for each possible pid.
  kPidLimit = 4 << 20,
  kPidsPerEntry = 64,
};

/// The bits of `Settings::slots`.
enum {
  /// For a system call's entry: how many arguments to record.
  kSlotArguments = 0x07,
  kSlotWanted = 0x10,
  kSlotWantsUserIp = 0x20,
  kSlotExcludesCollector = 0x40,
  /// Every task's hits are recorded, whatever the target is.
  kSlotWholeMachine = 0x80,
};

/// The bits of a pid's byte in the map `targets`.
enum {
  kTargetProcess = 1,
  kTargetThread = 2,
  /// It becomes a target when it calls exec.
  kTargetAfterExec = 4,
};

/// Set before the programs are loaded, so that the verifier removes what a run does not need.
struct Settings {
  __u8 slots[kSlots];
  /// Only the tasks in the map `targets` are recorded.
  __u8 has_task_targets;
  __u8 follows_children;
  /// The collector is only the threads in the map `own_threads`, and not its whole process.
  __u8 lists_own_threads;
  __u8 stat_runtime_has_vruntime;
  __u32 own_pid;
  /// Another process that works for the run, or else `own_pid` again.
  __u32 helper_pid;
  /// The inode number of a cgroup to keep to; 0 for none.
  __u64 cgroup_id;
  /// From a CPU's struct rq to its preempt count, both of which are per-CPU variables.
  __s64 preempt_count_distance;
  __u32 hardirq_mask;
  struct WaitSettings waits;
#ifdef __cplusplus
  syscalls::CallSettings calls;
#else
  struct CallSettings calls;
#endif
};

/// One CPU's records that are not yet in its ring.
struct Stage {
  /// These two are the control thread's to write.
  __u32 enabled;
  __u32 chunk_bytes;
  /// A program is writing. One that interrupts or preempts it must leave the stage alone.
  __u64 busy;
  /// Written after the record that it covers, and before the first record of the next chunk. A
  /// reader that finds the same sequence number after its copy has copied whole records.
  __u64 cursor;
  __u64 last_time;
  __u64 last_task;
  __u64 preempt_count_address;
  /// The sum of `lost`, which spares the reader a look at each counter.
  __u64 lost_total;
  __u64 padding;

  /// Each program's previous record.
  struct {
    /// One more than the sequence number of its chunk.
    __u64 chunk;
    __u64 words[kMaxWords];
  } last[kMaxPrograms];
  __u64 chunk[kMaxChunkBytes / 8];
  /// By slot, the records that came while the stage and the ring were both full.
  __u64 lost[kSlots];
};

#ifdef __cplusplus
}  // namespace collect::bpf
#endif
