#pragma once

// Which tasks' hits are recorded. The programs see the whole machine, so they must choose.

#include "bpf/programs/staging.h"

/// The `kTarget*` bits of each pid. An array is the only map that is cheap enough to consult at
/// every system call of every task.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __uint(value_size, kPidsPerEntry);
} targets SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __type(key, __u32);
  __type(value, __u8);
} own_threads SEC(".maps");

static __always_inline __u8* target_bits_of(__u32 pid) {
  const __u32 key = pid / kPidsPerEntry;
  __u8* entry = bpf_map_lookup_elem(&targets, &key);
  return entry ? entry + pid % kPidsPerEntry : 0;
}

static __always_inline int has_target_bit(__u32 pid, __u8 bit) {
  const __u8* bits = target_bits_of(pid);
  return bits && (*bits & bit);
}

static __always_inline void set_target_bits(__u32 pid, __u8 value) {
  __u8* bits = target_bits_of(pid);
  if (bits) *bits = value;
}

static __always_inline int is_target_task(const struct task_struct* task) {
  return has_target_bit(task->tgid, kTargetProcess) || has_target_bit(task->pid, kTargetThread);
}

/// As for a perf event, a cgroup includes those below it.
static __always_inline int is_in_cgroup(const struct task_struct* task) {
  enum { kDeepestCgroup = 64 };
  const __u64 controller = bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id);
  const struct cgroup_subsys_state* state = 0;
  bpf_probe_read_kernel(&state, sizeof state, &task->cgroups->subsys[0] + controller);
  for (int depth = 0; state && depth < kDeepestCgroup; ++depth) {
    if (BPF_CORE_READ(state, cgroup, kn, id) == settings.cgroup_id) return 1;
    state = BPF_CORE_READ(state, parent);
  }
  return 0;
}

static __always_inline int is_collector(const struct task_struct* task) {
  const __u32 pid = task->tgid;
  if (pid != settings.own_pid && pid != settings.helper_pid) return 0;
  const __u32 tid = task->pid;
  return !settings.lists_own_threads || bpf_map_lookup_elem(&own_threads, &tid);
}

/// Whether to record a hit in `current`. A wake-up of a target counts too, as it does for a perf
/// event; `woken` is null for other tracepoints.
static __always_inline int is_recorded(const struct task_struct* current,
                                       const struct task_struct* woken, __u8 slot_bits) {
  if ((slot_bits & kSlotExcludesCollector) && is_collector(current)) return 0;
  if (slot_bits & kSlotWholeMachine) return 1;
  if (settings.cgroup_id) return is_in_cgroup(current);
  return !settings.has_task_targets || is_target_task(current) || (woken && is_target_task(woken));
}

/// Runs in the parent, before the child can. It also clears what a reused pid's last owner left.
SEC("tp_btf/task_newtask")
int collect_fork(__u64* ctx) {
  const struct task_struct* parent = bpf_get_current_task_btf();
  const struct task_struct* child = (void*)ctx[0];
  const int inherits = settings.follows_children && child->pid == child->tgid &&
                       has_target_bit(parent->tgid, kTargetProcess);
  set_target_bits(child->pid, inherits ? kTargetProcess : 0);
  return 0;
}

/// A thread that calls exec takes over the pid of its process's first thread.
SEC("tp_btf/sched_process_exec")
int collect_exec(__u64* ctx) {
  const struct task_struct* task = (void*)ctx[0];
  const __u32 old_pid = ctx[1];
  if (has_target_bit(old_pid, kTargetAfterExec)) {
    set_target_bits(task->pid, settings.follows_children ? kTargetProcess : kTargetThread);
  } else if (!has_target_bit(task->pid, kTargetProcess)) {
    set_target_bits(task->pid, has_target_bit(old_pid, kTargetThread) ? kTargetThread : 0);
  }
  return 0;
}
