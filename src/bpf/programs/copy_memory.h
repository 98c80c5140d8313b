#pragma once

// Copies the memory behind a call's arguments into samples, as syscalls/copying.h lays them out.
// A program cannot take a page fault, so a page that is not present reads as an error.

#include "bpf/programs/staging.h"

// The loader creates the maps whose names start with "call_" only if they are wanted.

/// By CPU, the bpf-output event syscall-data.
struct {
  __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
  __type(key, __u32);
  __type(value, __u32);
} call_outputs SEC(".maps");

/// A sample is sent once it is this long, and the next one continues it.
enum { kFullSampleBytes = 4096 };

/// The state of a copy. It is in a map, where the verifier does not follow each value of a number.
struct Copy {
  __u64 arguments[8];
  __s64 result;
  /// The array that is being walked, and for iovecs how many bytes of their data count.
  __u64 array;
  __u64 bytes_left;
  __u32 count;
  __u32 argument;
  struct CopyRule rule;
  __u32 used;
  __u32 missed_a_page;
  struct DataHeader header;
  __u8 pieces[kFullSampleBytes + sizeof(struct Piece) + kMostPieceBytes + 8];
};

/// One for the program at the entry, and one for that at the exit, since either may preempt the
/// other. The kernel never runs a program twice at once on a CPU.
struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 2);
  __type(key, __u32);
  __type(value, struct Copy);
} call_copies SEC(".maps");

/// What the bodies of loops are given.
struct Copier {
  void* ctx;
  struct Copy* copy;
  const volatile struct CallRule* rule;
};

static __always_inline void send_copy(const struct Copier* copier) {
  struct Copy* const copy = copier->copy;
  __u64 used = copy->used;
  OPAQUE(used);
  if (used > sizeof copy->pieces) return;
  bpf_perf_event_output(copier->ctx, &call_outputs, BPF_F_CURRENT_CPU, &copy->header,
                        sizeof copy->header + used);
  copy->used = 0;
}

/// Room for a piece of any length.
static __always_inline struct Piece* begin_piece(const struct Copier* copier, __u8 part) {
  struct Copy* const copy = copier->copy;
  if (copy->used >= kFullSampleBytes) {
    send_copy(copier);
    copy->header.kind = kDataContinued;
  }
  struct Piece* const piece = (void*)&copy->pieces[copy->used & (kFullSampleBytes - 4)];
  piece->argument = copy->argument;
  piece->part = part;
  return piece;
}

static __always_inline void end_piece(struct Copy* copy, struct Piece* piece, __u64 bytes) {
  OPAQUE(bytes);
  if (bytes > kMostPieceBytes) return;
  // The padding would otherwise show what an earlier copy read.
  __builtin_memset((__u8*)(piece + 1) + bytes, 0, 3);
  piece->bytes = bytes;
  copy->used += sizeof *piece + ((bytes + 3) & ~3);
}

static __always_inline void end_unread_piece(struct Copy* copy, struct Piece* piece,
                                             __u64 address) {
  copy->missed_a_page = 1;
  piece->part |= kPartIsUnread;
  __builtin_memcpy(piece + 1, &address, sizeof address);
  end_piece(copy, piece, sizeof address);
}

static __noinline void copy_bytes(const struct Copier* copier, __u8 part, __u64 address,
                                  __u64 bytes) {
  struct Piece* const piece = begin_piece(copier, part);
  OPAQUE(bytes);
  if (bytes > kMostPieceBytes) return;
  if (bpf_probe_read_user(piece + 1, bytes, (void*)address)) {
    return end_unread_piece(copier->copy, piece, address);
  }
  end_piece(copier->copy, piece, bytes);
}

static __noinline void copy_string(const struct Copier* copier, __u8 part, __u64 address) {
  struct Piece* const piece = begin_piece(copier, part);
  // One byte more than a path can have shows whether the string goes on.
  const long read = bpf_probe_read_user_str(piece + 1, kMostPieceBytes + 1, (void*)address);
  if (read <= 0) return end_unread_piece(copier->copy, piece, address);
  const int is_cut = read > kMostPieceBytes;
  if (is_cut) piece->part |= kPartIsCut;
  end_piece(copier->copy, piece, read - 1 - is_cut);
}

static __always_inline __u64 at_most(__u64 value, __u64 limit) {
  return value < limit ? value : limit;
}

/// The body of a loop returns one of these.
enum { kContinue, kBreak };

static long copy_next_string(__u32 index, const struct Copier* copier) {
  struct Copy* const copy = copier->copy;
  const __u32 word_bytes = copy->header.is_compat ? 4 : 8;
  __u64 address = 0;
  if (bpf_probe_read_user(&address, word_bytes, (void*)(copy->array + index * word_bytes))) {
    copy->missed_a_page = 1;
    return kBreak;
  }
  if (address == 0) {
    copy->count = index;
    return kBreak;
  }
  if (copy->rule.how == kCopyStrings) copy_string(copier, kPartElement, address);
  return kContinue;
}

/// The count comes only if the array's end was reached.
static __always_inline void copy_strings(const struct Copier* copier, __u64 array) {
  struct Copy* const copy = copier->copy;
  copy->array = array;
  copy->count = kMostStrings;
  bpf_loop(kMostStrings, copy_next_string, (void*)copier, 0);
  if (copy->count == kMostStrings) return;
  struct Piece* const piece = begin_piece(copier, kPartCount);
  *(__u32*)(piece + 1) = copy->count;
  end_piece(copy, piece, sizeof copy->count);
}

struct Iovec {
  __u64 base, length;
};

static long copy_next_iovec(__u32 index, const struct Copier* copier) {
  struct Copy* const copy = copier->copy;
  struct Iovec iovec;
  if (bpf_probe_read_user(&iovec, sizeof iovec, (struct Iovec*)copy->array + index)) return kBreak;
  const __u64 bytes = at_most(iovec.length, copy->bytes_left);
  copy->bytes_left -= bytes;
  copy_bytes(copier, kPartElement, iovec.base, at_most(bytes, copy->rule.bytes));
  return kContinue;
}

static __always_inline void copy_iovecs(const struct Copier* copier, __u64 array, __u64 count) {
  struct Copy* const copy = copier->copy;
  count = at_most(count, kMostIovecs);
  copy_bytes(copier, kPartIovecs, array, count * sizeof(struct Iovec));
  copy->array = array;
  copy->bytes_left = copy->rule.at_exit ? copy->result : -1;
  if (copy->rule.bytes != 0) bpf_loop(count, copy_next_iovec, (void*)copier, 0);
}

static __always_inline void copy_message(const struct Copier* copier, __u64 address) {
  enum { kMsghdrBytes = 56 };
  struct {
    __u64 name;
    __u32 name_bytes;
    __u64 iovecs, count;
  } message;
  copy_bytes(copier, kPartValue, address, kMsghdrBytes);
  if (bpf_probe_read_user(&message, sizeof message, (void*)address)) return;
  if (message.name) {
    copy_bytes(copier, kPartAddress, message.name, at_most(message.name_bytes, kMostAddressBytes));
  }
  if (message.iovecs) copy_iovecs(copier, message.iovecs, message.count);
}

static long copy_argument(__u32 index, const struct Copier* copier) {
  struct Copy* const copy = copier->copy;
  __u64 i = index;
  OPAQUE(i);
  if (i >= 6) return kBreak;
  const volatile struct CopyRule* const rule = &copier->rule->copies[i];
  const __u64 address = copy->arguments[i];
  if (!rule->how || rule->at_exit != copy->rule.at_exit || !address) return kContinue;
  copy->argument = i;
  copy->rule.how = rule->how;
  copy->rule.bytes = rule->bytes;
  const __u64 next = copy->arguments[i + 1];
  __u32 bytes = rule->bytes;
  switch (copy->rule.how) {
    case kCopyString: copy_string(copier, kPartValue, address); return kContinue;
    case kCopyStrings:
    case kCopyCount: copy_strings(copier, address); return kContinue;
    case kCopyIovecs: copy_iovecs(copier, address, next); return kContinue;
    case kCopyMessage: copy_message(copier, address); return kContinue;
    case kCopyByArgument: bytes = at_most(next, bytes); break;
    // With MSG_TRUNC the result can exceed the buffer.
    case kCopyByResult: bytes = at_most(at_most(copy->result, next), bytes); break;
    case kCopyByPointer: bpf_probe_read_user(&bytes, sizeof bytes, (void*)next); break;
  }
  copy_bytes(copier, kPartValue, address, at_most(bytes, copy->rule.bytes));
  return kContinue;
}

/// Adds the pieces of the arguments that the call reads, or else of those that it writes.
static __always_inline void copy_arguments(const struct Copier* copier, int at_exit) {
  copier->copy->rule.at_exit = at_exit;
  bpf_loop(6, copy_argument, (void*)copier, 0);
}
