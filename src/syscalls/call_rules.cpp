#include "syscalls/call_rules.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <cstddef>
#include <ctime>

namespace collect::syscalls {
namespace {

static_assert(kCallRules == Table::kNumbers + 1);

constexpr CopyRule read_by_call(int how, std::size_t bytes = 0) {
  return {static_cast<__u8>(how), 0, static_cast<__u16>(bytes)};
}
constexpr CopyRule written_by_call(int how, std::size_t bytes = 0) {
  return {static_cast<__u8>(how), 1, static_cast<__u16>(bytes)};
}

/// For the structs that have longs in them, and so another layout in a 32-bit program.
CopyRule native_rule_for(Arg kind, std::size_t data_bytes) {
  // The kernel's struct sigaction, and the first version of its struct clone_args.
  constexpr std::size_t kSigactionBytes = 32;
  constexpr std::size_t kCloneArgsBytes = 64;
  switch (kind) {
    case Arg::clone_args: return read_by_call(kCopyStruct, kCloneArgsBytes);
    case Arg::iovecs_in: return data_bytes ? read_by_call(kCopyIovecs, data_bytes) : CopyRule{};
    case Arg::iovecs_out: return data_bytes ? written_by_call(kCopyIovecs, data_bytes) : CopyRule{};
    case Arg::message_in: return read_by_call(kCopyMessage, data_bytes);
    case Arg::message_out: return written_by_call(kCopyMessage, data_bytes);
    case Arg::rlimit_in: return read_by_call(kCopyStruct, sizeof(rlimit));
    case Arg::rlimit_out: return written_by_call(kCopyStruct, sizeof(rlimit));
    case Arg::sigaction_in: return read_by_call(kCopyStruct, kSigactionBytes);
    case Arg::stat_out: return written_by_call(kCopyStruct, offsetof(struct stat, st_blksize));
    case Arg::timespec_in: return read_by_call(kCopyStruct, sizeof(timespec));
    default: return {};
  }
}

CopyRule rule_for(Arg kind, Abi abi, std::size_t data_bytes) {
  constexpr std::size_t kOpenHowBytes = 24;
  constexpr std::size_t kSigsetBytes = 8;
  switch (kind) {
    case Arg::path:
    case Arg::text: return read_by_call(kCopyString);
    case Arg::argv: return read_by_call(kCopyStrings);
    case Arg::envp: return read_by_call(kCopyCount);
    case Arg::address_in: return read_by_call(kCopyByArgument, kMostAddressBytes);
    case Arg::data_in: return data_bytes ? read_by_call(kCopyByArgument, data_bytes) : CopyRule{};
    case Arg::open_how: return read_by_call(kCopyStruct, kOpenHowBytes);
    case Arg::option_in: return read_by_call(kCopyByArgument, sizeof(int));
    case Arg::sigset_in: return read_by_call(kCopyStruct, kSigsetBytes);
    case Arg::address_out: return written_by_call(kCopyByPointer, kMostAddressBytes);
    case Arg::data_out: return data_bytes ? written_by_call(kCopyByResult, data_bytes) : CopyRule{};
    case Arg::fd_pair: return written_by_call(kCopyStruct, 2 * sizeof(int));
    case Arg::int_out:
    case Arg::wait_status: return written_by_call(kCopyStruct, sizeof(int));
    case Arg::link_out: return written_by_call(kCopyByResult, kMostPieceBytes);
    case Arg::path_out: return written_by_call(kCopyString);
    case Arg::sigset_out: return written_by_call(kCopyStruct, kSigsetBytes);
    case Arg::statx_out: return written_by_call(kCopyStruct, offsetof(struct statx, stx_blocks));
    default: return abi == Abi::native ? native_rule_for(kind, data_bytes) : CopyRule{};
  }
}

CallRule rule_for(const Call& call, Abi abi, bool is_chosen, const Choice& choice,
                  bool copies_memory) {
  const SystemCalls& wanted = choice.wanted();
  const bool is_needed = choice.needs(call);
  CallRule rule{};
  if (!is_chosen && !is_needed) return rule;
  rule.flags = kCallIsRecorded | (call.effect == Effect::execs ? kCallExecs : 0);
  const bool has_condition = wanted.only_failed || wanted.slower_than.count() != 0;
  if (has_condition && !is_needed && call.effect != Effect::returns_from_signal) {
    rule.flags |= kCallIsDecidedAtExit;
  }
  const bool names_descriptor =
      call.effect == Effect::opens || call.effect == Effect::changes_directory;
  std::size_t index = 0;
  for (CopyRule& copy : rule.copies) {
    const Arg kind = call.arguments.at(index++);
    if (!copies_memory || !(is_chosen || (names_descriptor && kind == Arg::path))) continue;
    copy = rule_for(kind, abi, wanted.data_bytes);
    if (copy.how != kCopyNothing)
      rule.flags |= copy.at_exit ? kCallCopiesAtExit : kCallCopiesAtEntry;
  }
  return rule;
}

}  // namespace

void fill_in_rules(CallSettings& settings, const SystemCalls& wanted, bool copies_memory,
                   bool takes_stacks) {
  const Table table;
  const Choice choice(table, wanted);
  settings.wanted = 1;
  settings.only_failed = wanted.only_failed;
  settings.slower_than_ns = static_cast<__u64>(wanted.slower_than.count());
  for (const Abi abi : {Abi::native, Abi::compat}) {
    const std::span rules(std::span(settings.rules)[static_cast<std::size_t>(abi)]);
    bool has_signal_return = false;
    for (std::int64_t number = 0; number < kCallRules; ++number) {
      const Call* const call = table.find(abi, number);
      const bool is_chosen = choice.has(abi, number);
      CallRule& rule = rules[static_cast<std::size_t>(number)];
      rule = rule_for(call != nullptr ? *call : Call{}, abi, is_chosen, choice, copies_memory);
      if (is_chosen && takes_stacks) rule.flags |= kCallGetsStack;
      if (is_chosen && call != nullptr && call->effect == Effect::returns_from_signal)
        has_signal_return = true;
    }
    // It exits with the number -1.
    if (has_signal_return) rules.back().flags = kCallIsRecorded;
  }
}

}  // namespace collect::syscalls
