#pragma once

// Samples the stacks of the target's waits, through bpf-output events whose attr asks for a stack.
//
// A blocked thread's stack does not change until it runs again. So where the kernel allows it, the
// sample is taken when the wait ends, and only if the wait was long enough.
//
// A busy server still waits too often for a stack each time, but it waits in few places. So each
// CPU has a budget of stacks, and beyond it a wait gets only a small sample that names its site.
//
// tracepoints.bpf.c includes this after `reported_state`.

#include "bpf/programs/targets.h"

// What is read here beyond kernel_types.h. libbpf ignores the part of a name from "___" on.

struct mm_struct___waits {
  unsigned long start_code, end_code;
} KERNEL_STRUCT;

struct task_struct___waits {
  unsigned int __state;
  struct mm_struct___waits* mm;
} KERNEL_STRUCT;

struct pt_regs___waits {
  unsigned long orig_ax, ip, sp;
} KERNEL_STRUCT;

struct bpf_iter_meta {
  struct seq_file* seq;
} KERNEL_STRUCT;

enum { TASK_DEAD = 0x80 };

/// A PostgreSQL backend waits at some 80 sites.
enum { kSetsPerThread = 32, kSitesPerSet = 4 };

struct ThreadWaits {
  /// 0 unless the thread is blocked.
  __u64 blocked_at;
  __u32 blocked_state;
  /// The sites whose stacks are in the file, each with the longest wait that got a stack.
  struct Site {
    /// The site's hash plus the value of `wait_file`, so that no site is known in a new file.
    __u32 key;
    __u32 longest_us;
    __u64 sampled_at;
  } sites[kSetsPerThread][kSitesPerSet];
};

// The loader creates the maps whose names start with "wait_" only if they are wanted.

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct ThreadWaits);
} wait_threads SEC(".maps");

struct Budget {
  /// The time by which the CPU will have earned the stacks that it has put in this file.
  __u64 earned_at;
  __u32 file;
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct Budget);
} wait_budget SEC(".maps");

/// Counts the run's files. A site's stack in an earlier file is of no use to this one's reader.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u32);
} wait_file SEC(".maps");

/// These two hold each CPU's bpf-output events.
struct {
  __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
  __type(key, __u32);
  __type(value, __u32);
} wait_stacks SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
  __type(key, __u32);
  __type(value, __u32);
} wait_sites SEC(".maps");

/// The iterator's record is too large for a program's stack.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct ListedThread);
} wait_listed SEC(".maps");

static __always_inline void* only_entry(void* map) {
  const __u32 key = 0;
  return bpf_map_lookup_elem(map, &key);
}

static __always_inline __u64 mix(__u64 hash, __u64 word) {
  return (hash + word) * 0x9e3779b97f4a7c15ULL;
}

/// Two callers of one function often leave the same stack pointer. So the hash also covers the
/// words at the top of the stack that point into the program's code.
static __always_inline __u32 site_of(struct task_struct* current, __u32 state) {
  enum { kWords = 48, kFewWords = 8 };
  const struct mm_struct___waits* mm = ((struct task_struct___waits*)current)->mm;
  const struct pt_regs___waits* regs = (void*)bpf_task_pt_regs(current);
  __u64 hash = mix(mix(mix(mix(0, state), regs->orig_ax), regs->ip), regs->sp);
  if (mm) {
    const __u64 code = mm->start_code;
    const __u64 code_bytes = mm->end_code - code;
    __u64 words[kWords];
    // A read that fails, as one past the end of a stack does, leaves zeros.
    if (bpf_probe_read_user(words, sizeof words, (void*)regs->sp)) {
      bpf_probe_read_user(words, 8 * kFewWords, (void*)regs->sp);
    }
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      const __u64 offset = words[i] - code;
      __u64 is_code = (offset - code_bytes) & ~offset;
      OPAQUE(is_code);
      hash = mix(hash, offset & (__u64)((__s64)is_code >> 63));
    }
  }
  return hash >> 32 | 1;
}

/// The entry with this key, or else the one that it should replace.
static __always_inline struct Site* find_site(struct ThreadWaits* waits, __u32 key) {
  struct Site* const set = waits->sites[(key >> 16) % kSetsPerThread];
  struct Site* oldest = set;
#pragma unroll
  for (int i = 0; i < kSitesPerSet; ++i) {
    if (set[i].key == key) return &set[i];
    if (set[i].sampled_at < oldest->sampled_at) oldest = &set[i];
  }
  return oldest;
}

/// How far a CPU may run ahead of its budget for this wait. The commonest waits stop first, which
/// leaves room for the ones that tell something new. An old stack is renewed, since a flight
/// recorder may have written over it.
static __always_inline __u64 allowed_debt_ns(const struct Site* known, __u64 now, __u64 waited_us) {
  enum { kSecond = 1000 * 1000 * 1000, kLongWaitUs = 10 * 1000 };
  if (!known || waited_us > 2 * (__u64)known->longest_us) return 30ULL * kSecond;
  const int is_wanted = waited_us >= kLongWaitUs || now - known->sampled_at >= kSecond;
  return is_wanted ? 3ULL * kSecond : kSecond;
}

static __always_inline void sample_wait(void* ctx, struct task_struct* current,
                                        struct ThreadWaits* waits, __u64 now, __u64 waited_ns) {
  __u32 hash = site_of(current, waits->blocked_state);
  if (settings.waits.ns_per_stack == 0) {
    bpf_perf_event_output(ctx, &wait_stacks, BPF_F_CURRENT_CPU, &hash, sizeof hash);
    return;
  }
  struct Budget* budget = only_entry(&wait_budget);
  const __u32* file = only_entry(&wait_file);
  if (!budget || !file) return;
  if (budget->file != *file) *budget = (struct Budget){.file = *file};
  const __u64 waited_us = waited_ns / 1000 < 0xffffffff ? waited_ns / 1000 : 0xffffffff;
  const __u64 debt = budget->earned_at > now ? budget->earned_at - now : 0;
  const __u32 key = hash + *file;
  struct Site* site = find_site(waits, key);
  if (debt >= allowed_debt_ns(site->key == key ? site : 0, now, waited_us)) {
    bpf_perf_event_output(ctx, &wait_sites, BPF_F_CURRENT_CPU, &hash, sizeof hash);
    return;
  }
  if (bpf_perf_event_output(ctx, &wait_stacks, BPF_F_CURRENT_CPU, &hash, sizeof hash)) return;
  budget->earned_at = now + debt + settings.waits.ns_per_stack;
  if (site->key != key) *site = (struct Site){.key = key};
  site->sampled_at = now;
  if (waited_us > site->longest_us) site->longest_us = waited_us;
}

SEC("tp_btf/sched_switch")
int collect_blocks(__u64* ctx) {
  const __u8 preempted = ctx[0];
  const __u32 state = ctx[3];
  if (preempted || state == 0 || (state & TASK_DEAD)) return 0;
  struct task_struct* current = bpf_get_current_task_btf();
  if (!is_recorded(current, 0, kSlotExcludesCollector)) return 0;
  struct ThreadWaits* waits =
      bpf_task_storage_get(&wait_threads, current, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!waits) return 0;
  waits->blocked_state = state;
  waits->blocked_at = bpf_ktime_get_ns();
  if (!settings.waits.samples_at_end && enabled_stage()) {
    sample_wait(ctx, current, waits, waits->blocked_at, 0);
  }
  return 0;
}

/// Runs in a thread that returns from the scheduler.
SEC("tp_btf/sched_exit_tp")
int collect_woken(__u64* ctx) {
  struct task_struct* current = bpf_get_current_task_btf();
  struct ThreadWaits* waits = bpf_task_storage_get(&wait_threads, current, 0, 0);
  if (!waits || waits->blocked_at == 0) return 0;
  const __u64 now = bpf_ktime_get_ns();
  const __u64 waited_ns = now - waits->blocked_at;
  waits->blocked_at = 0;
  if (waited_ns >= settings.waits.threshold_ns && enabled_stage()) {
    sample_wait(ctx, current, waits, now, waited_ns);
  }
  return 0;
}

/// Lets a clock event of a whole CPU sample only the target. An event that followed the target's
/// tasks would start and cancel a timer at each of their switches.
SEC("perf_event")
int collect_clock(void* ctx __attribute__((unused))) {
  return is_recorded(bpf_get_current_task_btf(), 0, 0);
}

/// Lists the target's threads without stopping them. Unlike /proc, it has all of their registers.
SEC("iter/task")
int collect_list(__u64* ctx) {
  const struct bpf_iter_meta* meta = (void*)ctx[0];
  struct task_struct* task = (void*)ctx[1];
  struct ListedThread* thread = only_entry(&wait_listed);
  if (!task || !thread || task->exit_state || !is_recorded(task, 0, 0)) return 0;
  const struct task_struct___waits* more = (void*)task;
  thread->time = bpf_ktime_get_ns();
  thread->pid = task->tgid;
  thread->tid = task->pid;
  thread->state = reported_state(more->__state, 0);
  thread->kernel_frame_count = 0;
  __builtin_memset(thread->registers, 0, sizeof thread->registers);
  if (thread->state != 0) {
    const long bytes =
        bpf_get_task_stack(task, thread->kernel_frames, sizeof thread->kernel_frames, 0);
    if (bytes > 0) thread->kernel_frame_count = (__u64)bytes / 8;
    if (more->mm) {
      bpf_probe_read_kernel(thread->registers, sizeof thread->registers,
                            (void*)bpf_task_pt_regs(task));
    }
  }
  bpf_seq_write(meta->seq, thread, sizeof *thread);
  return 0;
}
