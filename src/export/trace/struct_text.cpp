#include "export/trace/struct_text.h"

#include <arpa/inet.h>
#include <linux/netlink.h>
#include <linux/openat2.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <csignal>

#include "export/trace/constants.h"
#include "export/trace/quoting.h"
#include "format/decoder.h"

namespace collect::trace {
namespace {

using analysis::CallData;
using analysis::TracedCall;
using syscalls::Arg;

// The kernel's layouts, where the C library has others or none.

struct KernelSigaction {
  std::uint64_t handler, flags, restorer, mask;
};
struct CloneArgs {
  std::uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls;
};
struct SignalSet {
  std::uint64_t bits;
};
struct WaitStatus {
  int value;
};

void print(TextOut& out, int value) { (out << '[').number(value) << ']'; }

void print(TextOut& out, const std::array<int, 2>& pair) {
  ((out << '[').number(pair[0]) << ", ").number(pair[1]) << ']';
}

void print(TextOut& out, const timespec& time) {
  ((out << "{tv_sec=").number(time.tv_sec) << ", tv_nsec=").number(time.tv_nsec) << '}';
}

void print(TextOut& out, const struct stat& status) {
  print_file_mode(out << "{st_mode=", status.st_mode);
  if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) {
    print_device(out << ", st_rdev=", status.st_rdev);
  } else {
    (out << ", st_size=").number(status.st_size);
  }
  out << ", ...}";
}

void print(TextOut& out, const struct statx& status) {
  print_named(out << "{stx_mask=", Arg::statx_mask, status.stx_mask);
  print_named(out << ", stx_attributes=", Inner::statx_attributes, status.stx_attributes);
  if ((status.stx_mask & (STATX_TYPE | STATX_MODE)) != 0) {
    print_file_mode(out << ", stx_mode=", status.stx_mode);
  }
  if ((status.stx_mask & STATX_SIZE) != 0) (out << ", stx_size=").number(status.stx_size);
  out << ", ...}";
}

void print(TextOut& out, const rlimit& limits) {
  const auto print_limit = [&](std::string_view name, rlim_t limit) {
    constexpr rlim_t kKibi = 1024;
    out << name;
    if (limit == RLIM_INFINITY) {
      out << "RLIM64_INFINITY";
    } else {
      limit > kKibi&& limit % kKibi == 0 ? out.number(limit / kKibi) << "*1024" : out.number(limit);
    }
  };
  print_limit("{rlim_cur=", limits.rlim_cur);
  print_limit(", rlim_max=", limits.rlim_max);
  out << '}';
}

void print(TextOut& out, SignalSet set) {
  constexpr int kSignals = 64;
  const bool is_inverted = std::popcount(set.bits) >= kSignals * 2 / 3;
  out << (is_inverted ? "~[" : "[");
  std::string_view space;
  for (std::uint64_t rest = is_inverted ? ~set.bits : set.bits; rest != 0; rest &= rest - 1) {
    out << std::exchange(space, " ") << signal_name(std::countr_zero(rest) + 1).substr(3);
  }
  out << ']';
}

void print(TextOut& out, const KernelSigaction& action) {
  constexpr std::uint64_t kHasRestorer = 0x4000000;
  out << "{sa_handler=";
  if (action.handler > 1) {
    print_pointer(out, action.handler);
  } else {
    out << (action.handler == 0 ? "SIG_DFL" : "SIG_IGN");
  }
  print(out << ", sa_mask=", SignalSet{action.mask});
  print_named(out << ", sa_flags=", Inner::sigaction_flags, action.flags);
  if ((action.flags & kHasRestorer) != 0) print_pointer(out << ", sa_restorer=", action.restorer);
  out << '}';
}

void print(TextOut& out, const open_how& how) {
  print_named(out << "{flags=", Arg::open_flags, how.flags);
  if (how.mode != 0) print_mode(out << ", mode=", how.mode);
  print_named(out << ", resolve=", Inner::resolve_flags, how.resolve);
  out << '}';
}

void print(TextOut& out, const CloneArgs& args) {
  const auto print_if = [&](std::uint64_t flags, std::string_view name, std::uint64_t address) {
    if ((args.flags & flags) != 0) print_pointer(out << name, address);
  };
  print_named(out << "{flags=", Arg::clone_flags, args.flags);
  print_if(CLONE_PIDFD, ", pidfd=", args.pidfd);
  print_if(CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID, ", child_tid=", args.child_tid);
  print_if(CLONE_PARENT_SETTID, ", parent_tid=", args.parent_tid);
  out << ", exit_signal=" << signal_name(static_cast<int>(args.exit_signal));
  print_pointer(out << ", stack=", args.stack);
  print_hex(out << ", stack_size=", args.stack_size);
  print_if(CLONE_SETTLS, ", tls=", args.tls);
  out << '}';
}

void print(TextOut& out, WaitStatus status) {
  const int value = status.value;
  out << "[{";
  if (WIFEXITED(value)) {
    (out << "WIFEXITED(s) && WEXITSTATUS(s) == ").number(WEXITSTATUS(value));
  } else if (WIFSIGNALED(value)) {
    out << "WIFSIGNALED(s) && WTERMSIG(s) == " << signal_name(WTERMSIG(value))
        << (WCOREDUMP(value) ? " && WCOREDUMP(s)" : "");
  } else if (WIFSTOPPED(value)) {
    out << "WIFSTOPPED(s) && WSTOPSIG(s) == " << signal_name(WSTOPSIG(value));
  } else {
    out << "WIFCONTINUED(s)";
  }
  out << "}]";
}

template <typename Value>
bool print_as(TextOut& out, const TracedCall& call, std::size_t argument) {
  const std::optional<Value> value = call.data.load<Value>(argument);
  if (value) print(out, *value);
  return value.has_value();
}

std::string address_text(int family, const void* address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return ::inet_ntop(family, address, text.data(), text.size());
}

bool print_socket_address(TextOut& out, const std::optional<CallData::Copied>& copied) {
  if (!copied || copied->bytes.size() < sizeof(sa_family_t)) return false;
  const format::Bytes bytes = format::bytes_of(copied->bytes);
  const auto family = format::load<sa_family_t>(bytes.data());
  const std::string_view rest = copied->bytes.substr(sizeof family);
  print_named(out << "{sa_family=", Arg::domain, family);
  if (family == AF_UNIX && rest.starts_with('\0')) {
    print_quoted(out << ", sun_path=@", rest.substr(1));
  } else if (family == AF_UNIX && !rest.empty()) {
    print_quoted(out << ", sun_path=", rest.substr(0, rest.find('\0')));
  } else if (family == AF_INET && bytes.size() >= sizeof(sockaddr_in)) {
    const auto address = format::load<sockaddr_in>(bytes.data());
    (out << ", sin_port=htons(").number(ntohs(address.sin_port))
        << "), sin_addr=inet_addr(\"" << address_text(family, &address.sin_addr) << "\")";
  } else if (family == AF_INET6 && bytes.size() >= sizeof(sockaddr_in6)) {
    const auto address = format::load<sockaddr_in6>(bytes.data());
    (out << ", sin6_port=htons(").number(ntohs(address.sin6_port));
    (out << "), sin6_flowinfo=htonl(").number(ntohl(address.sin6_flowinfo));
    out << "), inet_pton(AF_INET6, \"" << address_text(family, &address.sin6_addr);
    (out << "\", &sin6_addr), sin6_scope_id=").number(address.sin6_scope_id);
  } else if (family == AF_NETLINK && bytes.size() >= sizeof(sockaddr_nl)) {
    const auto address = format::load<sockaddr_nl>(bytes.data());
    (out << ", nl_pid=").number(static_cast<int>(address.nl_pid)) << ", nl_groups=";
    (address.nl_groups != 0 ? out << "0x" : out << "00").number<16>(address.nl_groups, 6, '0');
  } else if (!rest.empty()) {
    print_quoted(out << ", sa_data=", rest);
  }
  out << '}';
  return true;
}

/// `length` is how many bytes the call moved, of which only the first may have been copied.
bool print_bytes(TextOut& out, const std::optional<CallData::Copied>& copied,
                 std::uint64_t length = 0) {
  if (!copied || copied->unread_address) return false;
  print_quoted(out, copied->bytes, copied->is_cut || copied->bytes.size() < length);
  return true;
}

bool print_strings(TextOut& out, const TracedCall& call, std::size_t argument) {
  const std::vector<CallData::Copied> strings = call.data.elements(argument);
  const bool is_whole = call.data.find(argument, syscalls::kPartCount).has_value();
  if (strings.empty() && !is_whole) return false;
  out << '[';
  std::string_view comma;
  for (const CallData::Copied& string : strings) {
    out << std::exchange(comma, ", ");
    if (!print_bytes(out, string)) print_pointer(out, string.unread_address.value_or(0));
  }
  out << (is_whole ? "]" : ", ...]");
  return true;
}

bool print_environment(TextOut& out, const TracedCall& call, std::size_t argument) {
  const auto count = call.data.load<std::uint32_t>(argument, syscalls::kPartCount);
  if (!count) return false;
  print_pointer(out, call.arguments.at(argument));
  (out << " /* ").number(*count) << (*count == 1 ? " var */" : " vars */");
  return true;
}

/// The data in them is `length` bytes at most.
bool print_iovecs(TextOut& out, const TracedCall& call, std::size_t argument, std::uint64_t count,
                  std::uint64_t length) {
  const auto array = call.data.find(argument, syscalls::kPartIovecs);
  if (!array) return false;
  const std::vector<CallData::Copied> data = call.data.elements(argument);
  format::Decoder iovecs(format::bytes_of(array->bytes));
  out << '[';
  std::size_t i = 0;
  for (; iovecs.rest().size() >= sizeof(iovec); ++i) {
    const auto [base, size] = iovecs.take<std::array<std::uint64_t, 2>>();
    const std::uint64_t used = std::min(size, length);
    length -= used;
    out << (i > 0 ? ", " : "") << "{iov_base=";
    if (i >= data.size() || !print_bytes(out, data[i], used)) print_pointer(out, base);
    (out << ", iov_len=").number(size) << '}';
  }
  out << (i < count ? ", ...]" : "]");
  return true;
}

bool print_message(TextOut& out, const TracedCall& call, std::size_t argument,
                   std::uint64_t length) {
  const auto message = call.data.load<msghdr>(argument);
  if (!message) return false;
  const auto print_address = [&](const void* address) {
    print_pointer(out, reinterpret_cast<std::uintptr_t>(address));
  };
  if (!print_socket_address(out << "{msg_name=", call.data.find(argument, syscalls::kPartAddress)))
    print_address(message->msg_name);
  (out << ", msg_namelen=").number(message->msg_namelen) << ", msg_iov=";
  if (!print_iovecs(out, call, argument, message->msg_iovlen, length))
    print_address(message->msg_iov);
  (out << ", msg_iovlen=").number(message->msg_iovlen);
  (out << ", msg_controllen=").number(message->msg_controllen);
  print_named(out << ", msg_flags=", Arg::msg_flags, static_cast<unsigned>(message->msg_flags));
  out << '}';
  return true;
}

}  // namespace

bool print_pointee(TextOut& out, const TracedCall& call, std::size_t argument) {
  const auto copied = [&] { return call.data.find(argument); };
  const std::uint64_t next =
      argument + 1 < call.arguments.size() ? call.arguments[argument + 1] : 0;
  const auto result = static_cast<std::uint64_t>(call.result.value_or(0));
  switch (call.call->arguments.at(argument)) {
    case Arg::path:
    case Arg::text:
    case Arg::link_out:
    case Arg::path_out: return print_bytes(out, copied());
    case Arg::data_in: return print_bytes(out, copied(), next);
    case Arg::data_out: return print_bytes(out, copied(), std::min(next, result));
    case Arg::argv: return print_strings(out, call, argument);
    case Arg::envp: return print_environment(out, call, argument);
    case Arg::address_in:
    case Arg::address_out: return print_socket_address(out, copied());
    case Arg::iovecs_in: return print_iovecs(out, call, argument, next, UINT64_MAX);
    case Arg::iovecs_out: return print_iovecs(out, call, argument, next, result);
    case Arg::message_in: return print_message(out, call, argument, UINT64_MAX);
    case Arg::message_out: return print_message(out, call, argument, result);
    case Arg::clone_args: return print_as<CloneArgs>(out, call, argument);
    case Arg::fd_pair: return print_as<std::array<int, 2>>(out, call, argument);
    case Arg::int_out: return print_as<int>(out, call, argument);
    case Arg::open_how: return print_as<open_how>(out, call, argument);
    case Arg::option_in: return next == sizeof(int) && print_as<int>(out, call, argument);
    case Arg::rlimit_in:
    case Arg::rlimit_out: return print_as<rlimit>(out, call, argument);
    case Arg::sigaction_in: return print_as<KernelSigaction>(out, call, argument);
    case Arg::sigset_in:
    case Arg::sigset_out: return print_as<SignalSet>(out, call, argument);
    case Arg::stat_out: return print_as<struct stat>(out, call, argument);
    case Arg::statx_out: return print_as<struct statx>(out, call, argument);
    case Arg::timespec_in: return print_as<timespec>(out, call, argument);
    // With WNOHANG and no child to report, the status is not written.
    case Arg::wait_status: return result != 0 && print_as<WaitStatus>(out, call, argument);
    default: return false;
  }
}

void print_siginfo(TextOut& out, const analysis::TracedSignal& signal) {
  out << "{si_signo=" << signal_name(signal.number) << ", si_code=";
  // Any other code has a meaning of its own for each signal.
  const bool is_general = signal.code <= 0 || signal.code == SI_KERNEL;
  const bool is_of_child = !is_general && signal.number == SIGCHLD;
  const bool is_fault = !is_general && (signal.number == SIGSEGV || signal.number == SIGBUS ||
                                        signal.number == SIGILL || signal.number == SIGFPE);
  if (is_general || is_of_child) {
    print_named(out, is_general ? Inner::signal_code : Inner::child_code,
                static_cast<unsigned>(signal.code));
  } else if (signal.number == SIGSEGV && signal.code <= SEGV_ACCERR) {
    out << (signal.code == SEGV_MAPERR ? "SEGV_MAPERR" : "SEGV_ACCERR");
  } else {
    out.number(signal.code);
  }
  const bool has_sender =
      is_of_child || signal.code == SI_USER || signal.code == SI_TKILL || signal.code == SI_QUEUE;
  format::Decoder details(signal.details);
  if (!signal.details.empty() && is_fault) {
    print_pointer(out << ", si_addr=", details.u64());
  } else if (!signal.details.empty() && has_sender) {
    const auto [pid, uid, status] = details.take<std::array<int, 3>>();
    ((out << ", si_pid=").number(pid) << ", si_uid=").number(static_cast<uid_t>(uid));
    if (is_of_child) {
      out << ", si_status="
          << (signal.code == CLD_EXITED ? std::to_string(status) : signal_name(status));
    }
  }
  out << '}';
}

}  // namespace collect::trace
