#pragma once

// The programs of a trace of calls. The first two take the place of programs 0 and 1. They record
// only the chosen calls, and send the memory behind the arguments as samples of syscall-data.
//
// tracepoints.bpf.c includes this after `record_sys_exit`.

#include "bpf/programs/copy_memory.h"
#include "bpf/programs/targets.h"

// What is read here beyond kernel_types.h. libbpf ignores the part of a name from "___" on.

struct mm_struct___calls {
  unsigned long env_end;
} KERNEL_STRUCT;

struct task_struct___calls {
  int exit_code;
  struct mm_struct___calls* mm;
} KERNEL_STRUCT;

struct pt_regs___calls {
  unsigned long sp;
} KERNEL_STRUCT;

/// What a call's entry leaves for its exit. Most calls leave nothing.
struct ThreadCall {
  /// Of an entry that was not recorded, because the exit decides; otherwise 0.
  __u64 entered_at;
  __u32 missed_a_page;
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct ThreadCall);
} call_threads SEC(".maps");

static __always_inline struct ThreadCall* call_of(struct task_struct* task, int create) {
  return bpf_task_storage_get(&call_threads, task, 0, create ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
}

static __always_inline int is_traced(const struct task_struct* task) {
  return is_recorded(task, 0, settings.slots[kSysEnterProgram]);
}

static __always_inline int is_in_compat_call(const struct task_struct* task) {
  return (task->thread_info.status & TS_COMPAT) != 0;
}

static __always_inline const volatile struct CallRule* rule_of(const struct task_struct* task,
                                                               __u64 number) {
  OPAQUE(number);
  if (number >= kCallRules) number = kCallRules - 1;
  return is_in_compat_call(task) ? &settings.calls.rules[1][number]
                                 : &settings.calls.rules[0][number];
}

static __always_inline int begin_copy(struct Copier* copier, const struct task_struct* current,
                                      const struct pt_regs* regs, __u64 number, __u32 program) {
  struct Copy* const copy = copier->copy = bpf_map_lookup_elem(&call_copies, &program);
  if (!copy) return 0;
  copy->header = (struct DataHeader){kDataAtEntry, is_in_compat_call(current), number};
  copy->used = copy->missed_a_page = 0;
  read_arguments(copy->arguments, regs, copy->header.is_compat, 6);
  return 1;
}

static __always_inline void add_entry_piece(const struct Copier* copier, __u64 time) {
  struct Piece* const piece = begin_piece(copier, kPartEntry);
  __builtin_memcpy(piece + 1, &time, sizeof time);
  __builtin_memcpy((__u8*)(piece + 1) + sizeof time, copier->copy->arguments, 6 * sizeof(__u64));
  end_piece(copier->copy, piece, sizeof(struct EntryPiece));
}

SEC("tp_btf/sys_enter")
int collect_enter(__u64* ctx) {
  struct task_struct* current = bpf_get_current_task_btf();
  struct Copier copier = {ctx, 0, rule_of(current, ctx[1])};
  const __u32 flags = copier.rule->flags;
  if (!(flags & kCallIsRecorded)) return 0;
  // A launched command is no target until its exec has succeeded, but that call belongs to it.
  const int is_launch = (flags & kCallExecs) && has_target_bit(current->pid, kTargetAfterExec);
  if (!(is_launch || is_traced(current)) || !enabled_stage()) return 0;

  struct ThreadCall* call = flags & kCallIsDecidedAtExit ? call_of(current, 1) : 0;
  if (call) {
    call->entered_at = bpf_ktime_get_ns();
    return 0;
  }
  record_sys_enter(ctx);
  // Nothing else tells a reader that the number is a 32-bit call's.
  const int needs_sample =
      (flags & (kCallCopiesAtEntry | kCallGetsStack)) || is_launch || is_in_compat_call(current);
  if (!needs_sample || !begin_copy(&copier, current, (void*)ctx[0], ctx[1], kSysEnterProgram))
    return 0;
  if (is_launch) add_entry_piece(&copier, bpf_ktime_get_ns());
  copy_arguments(&copier, 0);
  send_copy(&copier);
  if (copier.copy->missed_a_page && (call = call_of(current, 1))) call->missed_a_page = 1;
  return 0;
}

static __always_inline int is_wanted_outcome(__s64 result, __u64 entered_at) {
  enum { kLastErrno = 4095 };
  if (settings.calls.only_failed && (result >= 0 || result < -kLastErrno)) return 0;
  return bpf_ktime_get_ns() - entered_at >= settings.calls.slower_than_ns;
}

/// The old program's memory is gone, but the kernel has copied the path and the arguments to the
/// new one's stack. This makes them the arguments of the execve that every exec returns as.
static __always_inline void point_at_new_stack(struct Copy* copy, struct task_struct* current,
                                               const struct pt_regs* regs) {
  const __u64 word_bytes = copy->header.is_compat ? 4 : 8;
  copy->arguments[0] = ((struct task_struct___calls*)current)->mm->env_end;
  copy->arguments[1] = ((struct pt_regs___calls*)regs)->sp + word_bytes;
  copy->arguments[2] = 0;
}

SEC("tp_btf/sys_exit")
int collect_exit(__u64* ctx) {
  struct task_struct* current = bpf_get_current_task_btf();
  const struct pt_regs* regs = (void*)ctx[0];
  const __s64 number = (int)regs->orig_ax;
  const __s64 result = ctx[1];
  struct Copier copier = {ctx, 0, rule_of(current, number)};
  const __u32 flags = copier.rule->flags;
  if (!(flags & kCallIsRecorded) || !is_traced(current)) return 0;

  struct ThreadCall left = {};
  struct ThreadCall* const call =
      flags & (kCallIsDecidedAtExit | kCallCopiesAtEntry) ? call_of(current, 0) : 0;
  if (call) {
    left = *call;
    *call = (struct ThreadCall){};
  }
  if (!enabled_stage() || (left.entered_at && !is_wanted_outcome(result, left.entered_at)))
    return 0;

  // The registers still hold the arguments.
  const int has_output = (flags & kCallCopiesAtExit) && result >= 0;
  const int has_input = left.entered_at || left.missed_a_page;
  if ((has_input || has_output) && begin_copy(&copier, current, regs, number, kSysExitProgram)) {
    struct Copy* const copy = copier.copy;
    copy->result = result;
    copy->header.kind = left.entered_at ? kDataAtEntry : has_input ? kDataRetried : kDataAtExit;
    if (left.entered_at) add_entry_piece(&copier, left.entered_at);
    if ((flags & kCallExecs) && result == 0) point_at_new_stack(copy, current, regs);
    if (has_input) copy_arguments(&copier, 0);
    if (has_output) copy_arguments(&copier, 1);
    send_copy(&copier);
  }
  return record_sys_exit(ctx);
}

SEC("tp_btf/signal_deliver")
int collect_signal(__u64* ctx) {
  if (!is_traced(bpf_get_current_task_btf()) || !enabled_stage()) return 0;
  struct {
    struct DataHeader header;
    __u8 siginfo[kSiginfoBytes];
  } data = {.header = {.kind = kDataOfSignal, .number = ctx[0]}};
  // A signal without a siginfo has a small number in the pointer's place, which reads as zeros.
  bpf_probe_read_kernel(data.siginfo, sizeof data.siginfo, (void*)ctx[1]);
  bpf_perf_event_output(ctx, &call_outputs, BPF_F_CURRENT_CPU, &data, sizeof data);
  return 0;
}

SEC("tp_btf/sched_process_exit")
int collect_status(__u64* ctx) {
  struct task_struct* current = bpf_get_current_task_btf();
  if (!is_traced(current) || !enabled_stage()) return 0;
  struct {
    struct DataHeader header;
    int status;
  } data = {{.kind = kDataOfThreadExit}, ((struct task_struct___calls*)current)->exit_code};
  bpf_perf_event_output(ctx, &call_outputs, BPF_F_CURRENT_CPU, &data, sizeof data);
  return 0;
}
