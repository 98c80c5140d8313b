#pragma once

// How a program's record gets to the ring. Everything is inlined, since a call costs more than
// most of these functions do.

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/programs/kernel_types.h"
#include "bpf/stage.h"

const volatile struct Settings settings = {};

/// By CPU. It is not a per-CPU map, because only a plain array can be mapped by the readers.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __uint(value_size, sizeof(struct Stage));
} stages SEC(".maps");

/// By CPU, the bpf-output event that writes to its ring.
struct {
  __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
  __type(key, __u32);
  __type(value, __u32);
} outputs SEC(".maps");

/// Keeps the compiler from moving memory accesses across it. x86 keeps stores in order by itself.
#define COMPILER_BARRIER() asm volatile("" ::: "memory")
/// Makes the compiler forget what it knows about a value.
#define OPAQUE(value) asm volatile("" : "+r"(value))

/// One hit of a tracepoint. `program` and `word_count` must be constants.
struct Hit {
  struct Stage* stage;
  __u32 program;
  __u32 slot;
  __u32 word_count;
  /// The flags and preempt count, at their places in a record's header.
  __u64 context;
  /// The pid in the low half and the tid in the high half, as in a perf sample.
  __u64 task;
  __u64 words[kMaxWords];
};

/// This CPU's stage; null if the CPU is not recorded, or the run is paused.
static __always_inline struct Stage* enabled_stage(void) {
  const __u32 cpu = bpf_get_smp_processor_id();
  struct Stage* stage = bpf_map_lookup_elem(&stages, &cpu);
  return stage && stage->enabled ? stage : 0;
}

static __always_inline __u64 pair(__u32 low, __u32 high) { return low | (__u64)high << 32; }

/// 1 unless `value` is 0. A branch here would be mispredicted about as often as not.
static __always_inline __u64 is_nonzero(__u64 value) {
  __u64 negated = -value;
  OPAQUE(negated);
  return (value | negated) >> 63;
}

static __always_inline void count_lost(const struct Hit* hit) {
  __u64 slot = hit->slot;
  OPAQUE(slot);
  if (slot >= kSlots) return;
  __sync_fetch_and_add(&hit->stage->lost[slot], 1);
  __sync_fetch_and_add(&hit->stage->lost_total, 1);
}

/// Puts the record in the ring as a chunk of its own.
static __always_inline void output_unstaged(void* ctx, const struct Hit* hit) {
  __u64 chunk[4 + kMaxWords];
  const __u64 all_values = (1ULL << (kFirstWordBit + hit->word_count)) - 1;
  chunk[0] = kUnstaged;
  chunk[1] = all_values | (__u64)hit->slot << kSlotShift | hit->context;
  chunk[2] = bpf_ktime_get_ns();
  chunk[3] = hit->task;
#pragma unroll
  for (__u32 i = 0; i < kMaxWords; ++i) {
    if (i < hit->word_count) chunk[4 + i] = hit->words[i];
  }
  if (bpf_perf_event_output(ctx, &outputs, BPF_F_CURRENT_CPU, chunk, 8 * (4 + hit->word_count))) {
    count_lost(hit);
  }
}

/// Appends the record to the stage, which has room for it after `used` bytes of other records.
static __always_inline void append(const struct Hit* hit, __u64 sequence, __u64 used) {
  struct Stage* stage = hit->stage;
  __u64* const header = (void*)&stage->chunk[1] + used;
  __u64 length = 1;
  __u64 present = 0;

  // The time is read only now, so that it never goes backwards within the stage.
  const __u64 time = bpf_ktime_get_ns();
  __u64 delta = time - stage->last_time;
  stage->last_time = time;
  if (used == 0 || delta >> (64 - kTimeDeltaShift) != 0) {
    header[length++] = time;
    present |= kHasTime;
    delta = 0;
  }
  if (used == 0 || hit->task != stage->last_task) {
    header[length++] = stage->last_task = hit->task;
    present |= kHasTask;
  }
  const __u64 is_first = stage->last[hit->program].chunk ^ (sequence + 1);
  stage->last[hit->program].chunk = sequence + 1;
#pragma unroll
  for (__u32 i = 0; i < kMaxWords; ++i) {
    if (i >= hit->word_count) continue;
    __u64* const last = &stage->last[hit->program].words[i];
    const __u64 differs = is_nonzero((hit->words[i] ^ *last) | is_first);
    header[length] = *last = hit->words[i];
    length += differs;
    present |= differs << (kFirstWordBit + i);
  }
  *header = present | (__u64)hit->slot << kSlotShift | hit->context | delta << kTimeDeltaShift;
  COMPILER_BARRIER();
  stage->cursor = sequence << kSequenceShift | (used + 8 * length);
}

/// Stages the record, first moving a full stage to the ring.
///
/// If the ring is full too, the stage is kept and the new record is dropped. So a staged record is
/// never lost, and each failed output stands for exactly one record, whose event is known.
static __always_inline void submit(void* ctx, const struct Hit* hit) {
  struct Stage* stage = hit->stage;
  if (__sync_lock_test_and_set(&stage->busy, 1) != 0) return output_unstaged(ctx, hit);

  __u64 sequence = stage->cursor >> kSequenceShift;
  __u64 used = stage->cursor & (kMaxChunkBytes - 1);
  // The second condition follows from the first, but the verifier cannot know that.
  if (8 + used + kMaxRecordBytes > stage->chunk_bytes ||
      used > kMaxChunkBytes - 8 - kMaxRecordBytes) {
    stage->chunk[0] = sequence;
    if (bpf_perf_event_output(ctx, &outputs, BPF_F_CURRENT_CPU, stage->chunk, 8 + used)) {
      count_lost(hit);
      goto unlock;
    }
    stage->cursor = ++sequence << kSequenceShift;
    COMPILER_BARRIER();
    used = 0;
  }
  append(hit, sequence, used);
unlock:
  COMPILER_BARRIER();
  stage->busy = 0;
}
