// One raw tracepoint program for each event that BPF can capture. Program number N belongs to row N
// of the table in bpf/tracepoints.cpp, which says which field each of its words holds.
//
// They are raw programs because each of those has a recursion guard of its own. Classic tracepoint
// programs share one, and miss whatever happens in an interrupt while another of them runs.

#include "bpf/programs/staging.h"
#include "bpf/programs/targets.h"

char program_license[] SEC("license") = "Dual MIT/GPL";

// Names stay under 15 characters, beyond which the kernel cuts them short.
#define PROGRAM(number, tracepoint) SEC("tp_btf/" #tracepoint) int collect_##number(__u64* ctx)

// System calls

/// Fills in what a system call's entry and exit have in common: word 0 is the call's number unless
/// the slot gives it, and word 1 the address of the call in user space. Returns the slot's bits, or
/// 0 if the call is not recorded.
static __always_inline __u8 begin_syscall(struct Hit* hit, const struct pt_regs* regs, long number,
                                          __u32 first_slot, int* is_compat) {
  const struct task_struct* current = bpf_get_current_task_btf();
  *is_compat = current->thread_info.status & TS_COMPAT;
  __u64 slot = hit->program;
  if (!*is_compat && (unsigned long)number < kSyscallSlots) {
    slot = first_slot + number;
  } else {
    hit->words[0] = number;
  }
  OPAQUE(slot);
  if (slot >= kSlots) return 0;
  const __u8 bits = settings.slots[slot];
  if (!bits || !is_recorded(current, 0, bits)) return 0;
  hit->stage = enabled_stage();
  if (!hit->stage) return 0;
  hit->slot = slot;
  hit->task = pair(current->tgid, current->pid);
  if (bits & kSlotWantsUserIp) hit->words[1] = regs->ip;
  return bits;
}

/// Of a native call it reads only the first `count`.
static __always_inline void read_arguments(__u64* arguments, const struct pt_regs* regs,
                                           int is_compat, int count) {
  if (is_compat) {
    arguments[0] = regs->bx;
    arguments[1] = regs->cx;
    arguments[2] = regs->dx;
    arguments[3] = regs->si;
    arguments[4] = regs->di;
    arguments[5] = regs->bp;
    // Without this, clang would merge the two branches' loads into ones at a variable offset.
    COMPILER_BARRIER();
  } else {
    if (count > 0) arguments[0] = regs->di;
    if (count > 1) arguments[1] = regs->si;
    if (count > 2) arguments[2] = regs->dx;
    if (count > 3) arguments[3] = regs->r10;
    if (count > 4) arguments[4] = regs->r8;
    if (count > 5) arguments[5] = regs->r9;
  }
}

static __always_inline int record_sys_enter(__u64* ctx) {
  const struct pt_regs* regs = (void*)ctx[0];
  struct Hit hit = {.program = kSysEnterProgram, .word_count = 8};
  int is_compat;
  const __u8 bits = begin_syscall(&hit, regs, ctx[1], kFirstEnterSlot, &is_compat);
  if (!bits) return 0;
  // The registers beyond a call's own arguments would only make its record longer.
  read_arguments(&hit.words[2], regs, is_compat, bits & kSlotArguments);
  submit(ctx, &hit);
  return 0;
}

static __always_inline int record_sys_exit(__u64* ctx) {
  const struct pt_regs* regs = (void*)ctx[0];
  struct Hit hit = {.program = kSysExitProgram, .word_count = 3};
  int is_compat;
  if (!begin_syscall(&hit, regs, (int)regs->orig_ax, kFirstExitSlot, &is_compat)) return 0;
  hit.words[2] = ctx[1];
  submit(ctx, &hit);
  return 0;
}

PROGRAM(0, sys_enter) { return record_sys_enter(ctx); }
PROGRAM(1, sys_exit) { return record_sys_exit(ctx); }

// The context of all other tracepoints

/// The preempt count says whether an interrupt is being served. A program can name that per-CPU
/// variable only on kernels with CONFIG_KALLSYMS_ALL. So it is found at its known distance from the
/// CPU's run queue, which the current task points to.
static __always_inline __u32 preempt_count(struct Stage* stage, const struct task_struct* current) {
  if (!stage->preempt_count_address) {
    const __u64 run_queue = (__u64)BPF_CORE_READ(current, se.cfs_rq, rq);
    if (run_queue) stage->preempt_count_address = run_queue + settings.preempt_count_distance;
  }
  __u32 count = 0;
  bpf_probe_read_kernel(&count, sizeof count, (void*)stage->preempt_count_address);
  return count;
}

/// Records a hit whose words are filled in. `irqs_off` is a fact about the tracepoint, since a
/// program cannot ask.
static __always_inline int finish(void* ctx, struct Hit* hit, const struct task_struct* woken,
                                  int irqs_off) {
  const struct task_struct* current = bpf_get_current_task_btf();
  if (!is_recorded(current, woken, settings.slots[hit->program])) return 0;
  hit->stage = enabled_stage();
  if (!hit->stage) return 0;
  hit->slot = hit->program;

  hit->task = pair(current->tgid, current->pid);
  if (!current->thread_pid) {
    hit->task |= pair(current->signal->pids[PIDTYPE_TGID] ? 0 : kIdReleased, kIdReleased);
  }

  enum { kPreemptMask = 0xff, kServingSoftirq = 0x100, kSoftirqsDisabled = 0xfe00 };
  const __u32 count = preempt_count(hit->stage, current);
  const __u64 flags = (irqs_off ? TRACE_FLAG_IRQS_OFF : 0) |
                      is_nonzero(count & settings.hardirq_mask) * TRACE_FLAG_HARDIRQ |
                      is_nonzero(count & kServingSoftirq) * TRACE_FLAG_SOFTIRQ |
                      is_nonzero(count & kSoftirqsDisabled) * TRACE_FLAG_BH_OFF;
  const __u64 depth = (count & kPreemptMask) < 0xf ? count & kPreemptMask : 0xf;
  hit->context = flags << kFlagsShift | depth << kPreemptCountShift;
  submit(ctx, hit);
  return 0;
}

enum { kIrqsOn, kIrqsOff };

// Scheduling

static __always_inline void copy_comm(__u64* words, const struct task_struct* task) {
  const __u64* comm = (const __u64*)task->comm;
  OPAQUE(comm);
  words[0] = comm[0];
  words[1] = comm[1];
}

/// sched_switch's prev_state: the one bit that stands for the task's state in /proc.
static __always_inline __u64 reported_state(__u32 state, __u32 exit_state) {
  if (state & (TASK_RTLOCK_WAIT | TASK_FROZEN)) return TASK_UNINTERRUPTIBLE;
  if ((state & TASK_IDLE) == TASK_IDLE) return TASK_REPORT_IDLE;
  __u32 bits = (state | exit_state) & TASK_REPORT;
  bits |= bits >> 1;
  bits |= bits >> 2;
  bits |= bits >> 4;
  return bits ^ bits >> 1;
}

PROGRAM(2, sched_switch) {
  const __u8 preempted = ctx[0];
  const struct task_struct* prev = (void*)ctx[1];
  const struct task_struct* next = (void*)ctx[2];
  struct Hit hit = {.program = 2, .word_count = 7};
  copy_comm(&hit.words[0], prev);
  copy_comm(&hit.words[2], next);
  hit.words[4] = pair(prev->pid, next->pid);
  hit.words[5] = pair(prev->prio, next->prio);
  hit.words[6] = preempted ? TASK_REPORT_MAX : reported_state(ctx[3], prev->exit_state);
  return finish(ctx, &hit, 0, kIrqsOff);
}

static __always_inline int record_wakeup(__u64* ctx, __u32 program) {
  const struct task_struct* task = (void*)ctx[0];
  struct Hit hit = {.program = program, .word_count = 4};
  copy_comm(&hit.words[0], task);
  hit.words[2] = pair(task->pid, task->prio);
  hit.words[3] = task->thread_info.cpu;
  return finish(ctx, &hit, task, kIrqsOff);
}

PROGRAM(3, sched_waking) { return record_wakeup(ctx, 3); }
PROGRAM(4, sched_wakeup) { return record_wakeup(ctx, 4); }
PROGRAM(5, sched_wakeup_new) { return record_wakeup(ctx, 5); }

PROGRAM(6, sched_migrate_task) {
  const struct task_struct* task = (void*)ctx[0];
  struct Hit hit = {.program = 6, .word_count = 4};
  copy_comm(&hit.words[0], task);
  hit.words[2] = pair(task->pid, task->prio);
  hit.words[3] = pair(task->thread_info.cpu, ctx[1]);
  return finish(ctx, &hit, 0, kIrqsOff);
}

PROGRAM(7, sched_stat_runtime) {
  const struct task_struct* task = (void*)ctx[0];
  struct Hit hit = {.program = 7, .word_count = 5};
  copy_comm(&hit.words[0], task);
  hit.words[2] = (__u32)task->pid;
  hit.words[3] = ctx[1];
  if (settings.stat_runtime_has_vruntime) hit.words[4] = ctx[2];
  return finish(ctx, &hit, 0, kIrqsOff);
}

// Interrupts

PROGRAM(8, irq_handler_entry) {
  const struct irqaction* action = (void*)ctx[1];
  __u64 name[kMaxWords - 1] = {};
  bpf_probe_read_kernel_str(name, sizeof name, action->name);
  struct Hit hit = {.program = 8, .word_count = kMaxWords, .words = {(__u32)ctx[0]}};
  __builtin_memcpy(&hit.words[1], name, sizeof name);
  return finish(ctx, &hit, 0, kIrqsOff);
}

PROGRAM(9, irq_handler_exit) {
  struct Hit hit = {.program = 9, .word_count = 1, .words = {pair(ctx[0], ctx[2])}};
  return finish(ctx, &hit, 0, kIrqsOff);
}

/// For a tracepoint whose only argument is a vector's number.
static __always_inline int record_vector(__u64* ctx, __u32 program, int irqs_off) {
  struct Hit hit = {.program = program, .word_count = 1, .words = {(__u32)ctx[0]}};
  return finish(ctx, &hit, 0, irqs_off);
}

PROGRAM(10, softirq_entry) { return record_vector(ctx, 10, kIrqsOn); }
PROGRAM(11, softirq_exit) { return record_vector(ctx, 11, kIrqsOn); }
PROGRAM(12, softirq_raise) { return record_vector(ctx, 12, kIrqsOff); }
PROGRAM(13, local_timer_entry) { return record_vector(ctx, 13, kIrqsOff); }
PROGRAM(14, local_timer_exit) { return record_vector(ctx, 14, kIrqsOff); }
PROGRAM(15, reschedule_entry) { return record_vector(ctx, 15, kIrqsOff); }
PROGRAM(16, reschedule_exit) { return record_vector(ctx, 16, kIrqsOff); }
PROGRAM(17, call_function_entry) { return record_vector(ctx, 17, kIrqsOff); }
PROGRAM(18, call_function_exit) { return record_vector(ctx, 18, kIrqsOff); }
PROGRAM(19, call_function_single_entry) { return record_vector(ctx, 19, kIrqsOff); }
PROGRAM(20, call_function_single_exit) { return record_vector(ctx, 20, kIrqsOff); }

// The stacks of waits

#include "bpf/programs/waits.h"

// A trace of calls, with the memory behind their arguments

#include "bpf/programs/calls.h"

// Not a tracepoint

/// The loader runs this to find a kernel function, which is far quicker than /proc/kallsyms.
/// `ctx` holds the name, and gets the address in its first word; 0 if addresses are hidden.
SEC("syscall")
int collect_symbol(__u64* ctx) {
  char name[64];
  __builtin_memcpy(name, ctx, sizeof name);
  name[sizeof name - 1] = 0;
  __u64 address = 0;
  bpf_kallsyms_lookup_name(name, sizeof name, 0, &address);
  ctx[0] = address;
  return 0;
}
