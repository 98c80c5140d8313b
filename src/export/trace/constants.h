#pragma once

#include <cstdint>
#include <string>

#include "export/text/text_out.h"
#include "syscalls/call.h"

// The names of the numbers in system calls. Flags come in the order that strace gives them, and
// whatever has no name is printed as a number.
namespace collect::trace {

using text::TextOut;

/// Numbers that are found inside structs and signals, or whose kind another argument decides.
enum class Inner {
  child_code,
  descriptor_flags,
  file_type,
  internet_protocol,
  netlink_protocol,
  resolve_flags,
  sigaction_flags,
  signal_code,
  statx_attributes,
};

/// Zero is "0", and any other starts with "0x".
void print_hex(TextOut& out, std::uint64_t value);
void print_pointer(TextOut& out, std::uint64_t address);
/// In octal.
void print_mode(TextOut& out, std::uint64_t mode);
/// Such as "S_IFREG|0644".
void print_file_mode(TextOut& out, std::uint64_t mode);
void print_device(TextOut& out, std::uint64_t device);

/// False, with nothing printed, unless `kind` is one of the numbers that have names.
bool print_named(TextOut& out, syscalls::Arg kind, std::uint64_t value);
void print_named(TextOut& out, Inner kind, std::uint64_t value);
void print_socket_option(TextOut& out, std::uint64_t level, std::uint64_t option);

/// Such as "SIGINT" or "SIGRT_2".
std::string signal_name(int number);
/// Such as "ENOENT". It also knows the codes with which the kernel restarts a call.
std::string error_name(int number);
/// Empty unless the call is to be restarted.
std::string_view restart_reason(int error);

}  // namespace collect::trace
