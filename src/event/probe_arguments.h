#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "event/syntax.h"
#include "event/usdt.h"

// Turns a probe's arguments, as they were typed, into those of uprobe_events and kprobe_events.
namespace collect::event {

struct X86Register {
  /// The kernel's name for the whole register, such as "%di".
  std::string name;
  unsigned bytes = 0;
};
/// From the assembler's name, such as "%edi". Nothing for any but the low part of a general
/// register.
std::optional<X86Register> x86_register(std::string_view name);

/// Such as " id=%di size=%si:u32". `file` is null for a kernel probe. Throws UsageError.
std::string function_arguments(const EventSyntax& probe, const os::ElfFile* file);

struct UsdtArguments {
  /// The same for each site. The kernel demands that their names and types agree.
  std::vector<std::string> by_site;
  /// Names the arguments that are left out; else empty.
  std::string note;
};
/// Without arguments of its own, the probe gets all that the sites have. Throws UsageError.
UsdtArguments usdt_arguments(const EventSyntax& probe, std::span<const UsdtSite> sites);

}  // namespace collect::event
