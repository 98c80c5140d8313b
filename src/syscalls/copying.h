#pragma once

// What BPF programs copy of the memory behind a call's arguments, and the samples in which they
// deliver it. Both C and C++ include this file.

#include <linux/types.h>

#ifdef __cplusplus
namespace collect::syscalls {
#endif

/// The values of `CopyRule::how`.
enum {
  kCopyNothing,
  kCopyString,
  /// The strings of an array that ends in NULL, or only their number.
  kCopyStrings,
  kCopyCount,
  kCopyStruct,
  /// As many bytes as the next argument gives, or the result, or an int at the next argument.
  kCopyByArgument,
  kCopyByResult,
  kCopyByPointer,
  kCopyIovecs,
  kCopyMessage,
};

struct CopyRule {
  __u8 how;
  __u8 at_exit;
  /// A struct's size, or else the most bytes of data.
  __u16 bytes;
};

/// The bits of `CallRule::flags`.
enum {
  kCallIsRecorded = 1,
  kCallCopiesAtEntry = 2,
  kCallCopiesAtExit = 4,
  /// Only its exit shows whether it is wanted, so its entry is not recorded until then.
  kCallIsDecidedAtExit = 8,
  kCallExecs = 16,
  kCallGetsStack = 32,
};

struct CallRule {
  __u32 flags;
  struct CopyRule copies[6];
};

enum {
  /// The last rule is for all numbers from there on.
  kCallRules = 513,
  /// PATH_MAX, which counts the NUL.
  kMostPieceBytes = 4096,
  kMostStrings = 16384,
  kMostIovecs = 8,
  kMostAddressBytes = 128,
};

struct CallSettings {
  __u8 wanted;
  __u8 only_failed;
  __u64 slower_than_ns;
  /// For native calls, and for those of 32-bit programs.
  struct CallRule rules[2][kCallRules];
};

/// The values of `DataHeader::kind`. A sample of the first follows its call's sys_enter, or takes
/// its place if it has a `kPartEntry`. The next two precede its sys_exit.
enum {
  kDataAtEntry = 1,
  /// A second try at the entry's data, some of which was not in memory.
  kDataRetried,
  kDataAtExit,
  /// It continues the thread's previous sample.
  kDataContinued,
  /// These have no pieces. The header is followed by a siginfo's first bytes, or by a wait status.
  kDataOfSignal,
  kDataOfThreadExit,
};

enum { kSiginfoBytes = 32 };

/// The raw data of a syscall-data sample is this header, and then pieces.
struct DataHeader {
  __u8 kind;
  __u8 is_compat;
  /// The call's number, or the signal's.
  __u16 number;
};

/// The values of `Piece::part`. The kernel's padding reads as part 0.
enum {
  /// What the argument points to.
  kPartValue = 1,
  /// One string of an array, or the data of one iovec.
  kPartElement,
  /// A 32-bit number: of an array's strings.
  kPartCount,
  kPartIovecs,
  /// A message's socket address.
  kPartAddress,
  /// A `struct EntryPiece`.
  kPartEntry,

  kPartMask = 0x3f,
  /// The string goes on beyond the piece.
  kPartIsCut = 0x40,
  /// The memory could not be read, and the piece holds its address.
  kPartIsUnread = 0x80,
};

/// Its bytes follow, padded to a multiple of 4. A string has no NUL.
struct Piece {
  __u8 argument;
  __u8 part;
  __u16 bytes;
};

struct EntryPiece {
  __u64 time;
  __u64 arguments[6];
};

#ifdef __cplusplus
}  // namespace collect::syscalls
#endif
