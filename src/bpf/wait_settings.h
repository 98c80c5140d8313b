#pragma once

// What the programs that sample the stacks of waits share with the collector. Both C and C++
// include this file.

#include <linux/types.h>

#ifdef __cplusplus
namespace collect::bpf {
#endif

struct WaitSettings {
  __u8 wanted;
  /// The kernel has the tracepoint sched_exit_tp, so a wait can be sampled when it ends.
  __u8 samples_at_end;
  /// With `samples_at_end`, a shorter wait gets no sample.
  __u64 threshold_ns;
  /// Each CPU can afford one stack in this time. With 0, every wait gets its own.
  __u64 ns_per_stack;
};

enum {
  /// The words of x86-64's struct pt_regs.
  kRegisterWords = 21,
  kMaxKernelFrames = 64,
};

/// What the task iterator writes for each thread of the target.
struct ListedThread {
  __u64 time;
  __u32 pid;
  __u32 tid;
  /// As sched_switch's prev_state.
  __u32 state;
  __u32 kernel_frame_count;
  /// All zeros for a kernel thread.
  __u64 registers[kRegisterWords];
  __u64 kernel_frames[kMaxKernelFrames];
};

#ifdef __cplusplus
}  // namespace collect::bpf
#endif
