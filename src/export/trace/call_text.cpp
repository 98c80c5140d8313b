#include "export/trace/call_text.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "export/trace/constants.h"
#include "export/trace/quoting.h"
#include "export/trace/struct_text.h"
#include "os/fd.h"

namespace collect::trace {
namespace {

using analysis::TracedCall;
using syscalls::Abi;
using syscalls::Arg;

/// Prints the arguments of one call.
class ArgumentPrinter {
 public:
  ArgumentPrinter(TextOut& out, const TracedCall& call, const std::function<void()>& before_each)
      : out_(out), call_(call), before_each_(before_each) {}

  void print_all() {
    for (std::size_t i = 0; i < syscalls::kMostArguments; ++i, ++register_) {
      const Arg kind = call_.call != nullptr ? call_.call->arguments.at(i) : Arg::hex;
      if (kind == Arg::none) return;
      if (!print_optional(kind)) print_one(kind, i);
    }
  }

 private:
  /// Starts the next argument.
  TextOut& next() {
    before_each_();
    return out_;
  }

  [[nodiscard]] std::uint64_t value(std::size_t index) const {
    const std::uint64_t whole = index < call_.arguments.size() ? call_.arguments.at(index) : 0;
    return call_.abi == Abi::compat ? whole & UINT32_MAX : whole;
  }
  [[nodiscard]] int int_value(std::size_t index) const { return static_cast<int>(value(index)); }

  void print_one(Arg kind, std::size_t index) {
    const bool is_compat = call_.abi == Abi::compat;
    const std::uint64_t bits = value(register_);
    const int number = int_value(register_);
    next();
    switch (kind) {
      case Arg::int32: out_.number(number); return;
      case Arg::uint32: out_.number(static_cast<unsigned>(number)); return;
      case Arg::word: out_.number(is_compat ? number : static_cast<std::int64_t>(bits)); return;
      case Arg::size: out_.number(bits); return;
      case Arg::hex: return print_hex(out_, bits);
      case Arg::offset64:
        out_.number(static_cast<std::int64_t>(is_compat ? bits | value(++register_) << 32 : bits));
        return;
      case Arg::fd:
      case Arg::dirfd: return print_descriptor(kind, index, number);
      case Arg::mode:
      case Arg::creation_mode: return print_mode(out_, bits);
      case Arg::node_mode: return print_file_mode(out_, bits);
      case Arg::device: return print_device(out_, bits & UINT32_MAX);
      case Arg::signal_number: out_ << signal_name(number); return;
      case Arg::option_name: return print_socket_option(out_, value(register_ - 1), bits);
      case Arg::protocol: return print_protocol(int_value(0), bits);
      default:
        if (!print_named(out_, kind, bits) && !print_pointee(out_, call_, index))
          print_pointer(out_, bits);
    }
  }

  /// False unless the kind is printed as no argument, or as a number of them that varies.
  bool print_optional(Arg kind) {
    switch (kind) {
      case Arg::creation_mode:
        return (value(register_ - 1) & (O_CREAT | (O_TMPFILE & ~O_DIRECTORY))) == 0;
      case Arg::device: return !S_ISCHR(value(register_ - 1)) && !S_ISBLK(value(register_ - 1));
      case Arg::clone_registers: print_clone(); return true;
      case Arg::fcntl_argument: print_fcntl(); return true;
      case Arg::futex_arguments: print_futex(); return true;
      default: return false;
    }
  }

  void print_descriptor(Arg kind, std::size_t index, int fd) {
    if (kind == Arg::dirfd && fd == AT_FDCWD) {
      out_ << "AT_FDCWD";
      return;
    }
    out_.number(fd);
    if (const analysis::DescriptorName& name = call_.descriptors.at(index); name && fd >= 0)
      print_bracketed(out_, *name);
  }

  void print_protocol(int domain, std::uint64_t protocol) {
    if (domain == AF_INET || domain == AF_INET6) {
      print_named(out_, Inner::internet_protocol, protocol);
    } else if (domain == AF_NETLINK) {
      print_named(out_, Inner::netlink_protocol, protocol);
    } else {
      out_.number(static_cast<int>(protocol));
    }
  }

  void print_clone() {
#ifdef __x86_64__
    const bool has_tls_last = call_.abi == Abi::native;
#else
    const bool has_tls_last = false;
#endif
    const std::uint64_t flags = value(0) & UINT32_MAX & ~std::uint64_t{CSIGNAL};
    const int signal = int_value(0) & CSIGNAL;
    print_pointer(next() << "child_stack=", value(1));
    next() << "flags=";
    if (flags != 0 || signal == 0) print_named(out_, Arg::clone_flags, flags);
    if (signal != 0) out_ << (flags != 0 ? "|" : "") << signal_name(signal);
    if ((flags & (CLONE_PARENT_SETTID | CLONE_PIDFD)) != 0)
      print_pointer(next() << "parent_tid=", value(2));
    if ((flags & CLONE_SETTLS) != 0) print_pointer(next() << "tls=", value(has_tls_last ? 4 : 3));
    if ((flags & (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID)) != 0)
      print_pointer(next() << "child_tidptr=", value(has_tls_last ? 3 : 4));
  }

  void print_fcntl() {
    switch (int_value(1)) {
      case F_GETFD:
      case F_GETFL:
      case F_GETOWN:
      case F_GETSIG:
      case F_GETLEASE:
      case F_GETPIPE_SZ:
      case F_GET_SEALS: return;
      case F_DUPFD:
      case F_DUPFD_CLOEXEC:
      case F_SETOWN:
      case F_SETPIPE_SZ: next().number(int_value(2)); return;
      case F_SETFD: return print_named(next(), Inner::descriptor_flags, value(2));
      case F_SETFL: print_named(next(), Arg::open_flags, value(2)); return;
      case F_SETSIG: next() << signal_name(int_value(2)); return;
      default: return print_hex(next(), value(2));
    }
  }

  void print_futex() {
    const auto is = [operation = int_value(1) & FUTEX_CMD_MASK](auto... operations) {
      return ((operation == operations) || ...);
    };
    if (is(FUTEX_UNLOCK_PI, FUTEX_TRYLOCK_PI)) return;
    if (is(FUTEX_LOCK_PI, FUTEX_LOCK_PI2)) return print_pointer(next(), value(3));
    next().number(static_cast<unsigned>(int_value(2)));
    if (is(FUTEX_WAIT, FUTEX_WAIT_BITSET, FUTEX_WAIT_REQUEUE_PI)) print_pointer(next(), value(3));
    const bool has_second =
        is(FUTEX_REQUEUE, FUTEX_CMP_REQUEUE, FUTEX_CMP_REQUEUE_PI, FUTEX_WAKE_OP);
    if (has_second) next().number(static_cast<unsigned>(int_value(3)));
    if (has_second || is(FUTEX_WAIT_REQUEUE_PI)) print_pointer(next(), value(4));
    const auto last = static_cast<unsigned>(int_value(5));
    if (is(FUTEX_CMP_REQUEUE, FUTEX_CMP_REQUEUE_PI)) {
      next().number(last);
    } else if (is(FUTEX_WAIT_BITSET, FUTEX_WAKE_BITSET) && last == FUTEX_BITSET_MATCH_ANY) {
      next() << "FUTEX_BITSET_MATCH_ANY";
    } else if (is(FUTEX_WAIT_BITSET, FUTEX_WAKE_BITSET, FUTEX_WAKE_OP)) {
      print_hex(next(), last);
    }
  }

  TextOut& out_;
  const TracedCall& call_;
  const std::function<void()>& before_each_;
  /// It runs ahead of the argument's index once a 32-bit call has had a 64-bit argument.
  std::size_t register_ = 0;
};

/// For the commands of fcntl that return flags. False for any other call.
bool print_returned_flags(TextOut& out, const TracedCall& call, std::uint64_t flags) {
  if (!call.entered_at || !call.index_of(Arg::fcntl_command)) return false;
  const int command = static_cast<int>(call.arguments[1]);
  if (command != F_GETFL && (command != F_GETFD || flags == 0)) return false;
  print_hex(out, flags);
  out << " (flags ";
  if (command == F_GETFL) {
    print_named(out, Arg::open_flags, flags);
  } else {
    print_named(out, Inner::descriptor_flags, flags);
  }
  out << ')';
  return true;
}

}  // namespace

std::string_view name_of(const TracedCall& call, std::string& scratch) {
  if (call.call != nullptr) return call.call->name;
  return scratch = "syscall_" + std::to_string(call.number);
}

void print_arguments(TextOut& out, const TracedCall& call,
                     const std::function<void()>& before_each) {
  if (call.entered_at) ArgumentPrinter(out, call, before_each).print_all();
}

void print_result(TextOut& out, const TracedCall& call) {
  if (!call.result) {
    out << '?';
    return;
  }
  const auto bits = static_cast<std::uint64_t>(*call.result);
  if (const int error = call.error(); error != 0) {
    const std::string_view restart = restart_reason(error);
    out << (restart.empty() ? "-1 " : "? ") << error_name(error) << " (";
    (restart.empty() ? out << os::error_text(error) : out << restart) << ')';
  } else if (call.effect() == syscalls::Effect::returns_address) {
    print_hex(out, call.abi == Abi::compat ? bits & UINT32_MAX : bits);
  } else if (call.effect() == syscalls::Effect::returns_mode) {
    print_mode(out, bits);
  } else if (!print_returned_flags(out, call, bits)) {
    out.number(*call.result);
  }
}

}  // namespace collect::trace
