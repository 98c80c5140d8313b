#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace collect::syscalls {

/// What an argument is. That decides what is copied of the memory behind it, and how it is printed.
enum class Arg : std::uint8_t {
  none,
  // Numbers.
  int32,
  uint32,
  word,
  size,
  hex,
  pointer,
  /// A 32-bit program passes it in two registers.
  offset64,
  fd,
  dirfd,
  mode,
  /// It counts only if the flags before it create a file.
  creation_mode,
  node_mode,
  /// It counts only if the mode before it is a device's.
  device,
  signal_number,

  // Numbers that have names.
  access_flags,
  access_mode,
  advice,
  arch_prctl_option,
  at_flags,
  clock_id,
  clone_flags,
  domain,
  epoll_operation,
  fcntl_command,
  fd_flags,
  flock_operation,
  futex_operation,
  id_type,
  ioctl_request,
  level,
  map_flags,
  mask_operation,
  mount_flags,
  msg_flags,
  open_flags,
  prctl_option,
  protection,
  random_flags,
  remap_flags,
  rename_flags,
  resource,
  shutdown_mode,
  socket_flags,
  socket_type,
  statx_flags,
  statx_mask,
  timer_flags,
  unmount_flags,
  wait_options,
  whence,

  // Numbers whose meaning depends on an earlier argument.
  clone_registers,
  fcntl_argument,
  futex_arguments,
  option_name,
  protocol,

  // Pointers to what the call reads. The length of an address, data or iovecs is the next argument.
  path,
  text,
  argv,
  envp,
  address_in,
  clone_args,
  data_in,
  iovecs_in,
  message_in,
  open_how,
  option_in,
  rlimit_in,
  sigaction_in,
  sigset_in,
  timespec_in,

  // Pointers to what the call writes.
  address_out,
  data_out,
  fd_pair,
  int_out,
  iovecs_out,
  /// It has no NUL, and the result is its length.
  link_out,
  message_out,
  path_out,
  rlimit_out,
  sigset_out,
  stat_out,
  statx_out,
  wait_status,
};

/// What a call does, as far as a reader of a trace must know.
enum class Effect : std::uint8_t {
  nothing,
  returns_address,
  returns_mode,
  /// Its result is a descriptor for its path.
  opens,
  /// Its result, or its `fd_pair`, is that.
  makes_socket,
  makes_pipe,
  /// Its result is a copy of its first argument.
  duplicates,
  may_duplicate,
  closes,
  closes_range,
  changes_directory,
  /// It also returns in the child, with 0.
  forks,
  execs,
  exits_thread,
  exits_process,
  /// It restores the registers, so its exit has no number.
  returns_from_signal,
};

/// The bits of `Call::classes`. They have the members that strace's classes of these names have.
enum Class : std::uint8_t {
  kFile = 1,
  kDesc = 2,
  kNetwork = 4,
  kProcess = 8,
  kMemory = 16,
  kSignal = 32,
  kIpc = 64,
  kCreds = 128,
};

inline constexpr std::size_t kMostArguments = 6;

struct Call {
  std::string_view name;
  unsigned classes = 0;
  std::array<Arg, kMostArguments> arguments{};
  Effect effect = Effect::nothing;
};

/// An x86-64 kernel numbers the calls of 32-bit programs as i386 does.
enum class Abi : std::uint8_t { native, compat };

}  // namespace collect::syscalls
