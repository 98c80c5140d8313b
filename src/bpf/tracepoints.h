#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "event/event.h"

// Which tracepoints have a BPF program, and where each program puts the tracepoint's fields.
namespace collect::bpf {

/// A payload field, as a place in the program's words.
struct FieldSource {
  /// As in the tracepoint's format file.
  std::string_view name;
  std::size_t byte_offset = 0;
  /// For a `__data_loc` string, the most that the program copies.
  std::size_t bytes = 0;
};

struct TracepointProgram {
  std::string_view system;
  std::string_view name;
  /// It may list fields that only some kernels have.
  std::span<const FieldSource> fields;
  /// The field that the kernel gives as the sample's period, instead of 1.
  std::string_view period_field{};
};

/// By program number.
std::span<const TracepointProgram> tracepoint_programs();

/// The program that serves a tracepoint. `syscalls:*` share those of `raw_syscalls:*`.
std::optional<std::size_t> find_program(const event::Tracepoint& tracepoint);

/// The number of the call behind a `syscalls:*` tracepoint; nothing if it is newer than this build.
std::optional<std::size_t> syscall_number(const event::Tracepoint& tracepoint);

/// Where the system call programs keep these, by word.
inline constexpr std::size_t kSyscallNumberWord = 0;
inline constexpr std::size_t kUserIpWord = 1;
inline constexpr std::size_t kFirstArgumentWord = 2;

}  // namespace collect::bpf
