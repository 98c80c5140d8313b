#pragma once

// The members of the kernel's structs that the programs read. libbpf finds their real offsets in
// the running kernel's BTF (CO-RE), so only the names and types matter.

#include <linux/types.h>

#define KERNEL_STRUCT __attribute__((preserve_access_index))

struct pt_regs {
  unsigned long di, si, dx, cx, bx, bp, r8, r9, r10, orig_ax, ip;
} KERNEL_STRUCT;

struct thread_info {
  __u32 status;
  __u32 cpu;
} KERNEL_STRUCT;

struct cfs_rq {
  struct rq* rq;
} KERNEL_STRUCT;

struct sched_entity {
  struct cfs_rq* cfs_rq;
} KERNEL_STRUCT;

enum pid_type { PIDTYPE_PID, PIDTYPE_TGID };

struct signal_struct {
  struct pid* pids[2];
} KERNEL_STRUCT;

struct kernfs_node {
  __u64 id;
} KERNEL_STRUCT;

struct cgroup {
  struct kernfs_node* kn;
} KERNEL_STRUCT;

struct cgroup_subsys_state {
  struct cgroup* cgroup;
  struct cgroup_subsys_state* parent;
} KERNEL_STRUCT;

enum cgroup_subsys_id { perf_event_cgrp_id };

struct css_set {
  struct cgroup_subsys_state* subsys[1];
} KERNEL_STRUCT;

struct task_struct {
  struct thread_info thread_info;
  struct sched_entity se;
  int prio;
  int exit_state;
  int pid;
  int tgid;
  struct pid* thread_pid;
  struct signal_struct* signal;
  struct css_set* cgroups;
  char comm[16];
} KERNEL_STRUCT;

struct irqaction {
  const char* name;
} KERNEL_STRUCT;

/// In `thread_info::status`: the system call came through the 32-bit entry.
enum { TS_COMPAT = 0x2 };

/// The bits of a tracepoint's common_flags.
enum {
  TRACE_FLAG_IRQS_OFF = 0x01,
  TRACE_FLAG_HARDIRQ = 0x08,
  TRACE_FLAG_SOFTIRQ = 0x10,
  TRACE_FLAG_BH_OFF = 0x80,
};

/// Task states, as the scheduler keeps them.
enum {
  TASK_UNINTERRUPTIBLE = 0x2,
  TASK_REPORT = 0x7f,
  TASK_REPORT_IDLE = 0x80,
  TASK_REPORT_MAX = 0x100,
  TASK_IDLE = 0x402,
  TASK_RTLOCK_WAIT = 0x1000,
  TASK_FROZEN = 0x8000,
};
