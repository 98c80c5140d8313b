#include "syscalls/table.h"

#include <sys/syscall.h>

#include <algorithm>

#include "syscalls/signatures.h"

namespace collect::syscalls {
namespace {

using Numbered = std::pair<std::size_t, std::string_view>;

constexpr auto kNativeNumbers = std::to_array<Numbered>({
#include "native_names.inc"
});
constexpr auto kCompatNumbers = std::to_array<Numbered>({
    // Without it the array could be empty.
    {Table::kNumbers, ""},
#include "i386_names.inc"
});

/// The build's headers may be older than the kernel. Recent calls have one number everywhere.
constexpr auto kRecentNumbers = std::to_array<Numbered>({{451, "cachestat"},
                                                         {452, "fchmodat2"},
                                                         {453, "map_shadow_stack"},
                                                         {454, "futex_wake"},
                                                         {455, "futex_wait"},
                                                         {456, "futex_requeue"},
                                                         {457, "statmount"},
                                                         {458, "listmount"},
                                                         {459, "lsm_get_self_attr"},
                                                         {460, "lsm_set_self_attr"},
                                                         {461, "lsm_list_modules"},
                                                         {462, "mseal"},
                                                         {463, "setxattrat"},
                                                         {464, "getxattrat"},
                                                         {465, "listxattrat"},
                                                         {466, "removexattrat"},
                                                         {467, "open_tree_attr"},
                                                         {468, "file_getattr"},
                                                         {469, "file_setattr"}});

/// A tracepoint is named after the kernel's function, which for these is not the call's own name.
constexpr auto kRenamedCalls = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"newfstat", "fstat"},
    {"newlstat", "lstat"},
    {"newstat", "stat"},
    {"newuname", "uname"},
    {"sendfile64", "sendfile"},
    {"umount", "umount2"},
});

}  // namespace

Table::Table() : calls_(2 * kNumbers) {
  const auto add = [this](Abi abi, std::span<const Numbered> numbers) {
    for (const auto& [number, name] : numbers) {
      if (number >= kNumbers) continue;
      calls_[(abi == Abi::compat ? kNumbers : 0) + number] = signature_of(abi, name);
    }
  };
  add(Abi::native, kNativeNumbers);
  add(Abi::native, kRecentNumbers);
  add(Abi::compat, kCompatNumbers);
  if (kCompatNumbers.size() > 1) add(Abi::compat, kRecentNumbers);
}

std::optional<std::size_t> number_of_tracepoint(std::string_view name) {
  for (const auto& [function, call] : kRenamedCalls) {
    if (name == function) name = call;
  }
  for (const auto numbers :
       std::array<std::span<const Numbered>, 2>{kNativeNumbers, kRecentNumbers}) {
    for (const auto& [number, call] : numbers) {
      if (call == name && number < Table::kNumbers) return number;
    }
  }
  return std::nullopt;
}

}  // namespace collect::syscalls
