#include "export/trace/constants.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <linux/netlink.h>
#include <linux/openat2.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <ctime>
#include <optional>
#include <span>

namespace collect::trace {
namespace {

using syscalls::Arg;

struct Named {
  std::uint64_t value;
  std::string_view name;
};
using Table = std::span<const Named>;

// The kernel takes these as 32 bits, whatever the sign that the C library gives them.
#define NAMED(constant) \
  { static_cast<std::uint32_t>(constant), #constant }

constexpr auto kAccessFlags =
    std::to_array<Named>({NAMED(AT_SYMLINK_NOFOLLOW), NAMED(AT_EACCESS), NAMED(AT_EMPTY_PATH)});
constexpr auto kAccessModes =
    std::to_array<Named>({NAMED(F_OK), NAMED(R_OK), NAMED(W_OK), NAMED(X_OK)});
constexpr auto kAdvice = std::to_array<Named>(
    {NAMED(MADV_NORMAL),     NAMED(MADV_RANDOM),          NAMED(MADV_SEQUENTIAL),
     NAMED(MADV_WILLNEED),   NAMED(MADV_DONTNEED),        NAMED(MADV_FREE),
     NAMED(MADV_REMOVE),     NAMED(MADV_DONTFORK),        NAMED(MADV_DOFORK),
     NAMED(MADV_MERGEABLE),  NAMED(MADV_UNMERGEABLE),     NAMED(MADV_HUGEPAGE),
     NAMED(MADV_NOHUGEPAGE), NAMED(MADV_DONTDUMP),        NAMED(MADV_DODUMP),
     NAMED(MADV_WIPEONFORK), NAMED(MADV_KEEPONFORK),      NAMED(MADV_COLD),
     NAMED(MADV_PAGEOUT),    NAMED(MADV_POPULATE_READ),   NAMED(MADV_POPULATE_WRITE),
     {25, "MADV_COLLAPSE"},  {102, "MADV_GUARD_INSTALL"}, {103, "MADV_GUARD_REMOVE"}});
constexpr auto kArchPrctlOptions = std::to_array<Named>({{0x1001, "ARCH_SET_GS"},
                                                         {0x1002, "ARCH_SET_FS"},
                                                         {0x1003, "ARCH_GET_FS"},
                                                         {0x1004, "ARCH_GET_GS"},
                                                         {0x1021, "ARCH_GET_XCOMP_SUPP"},
                                                         {0x1022, "ARCH_GET_XCOMP_PERM"},
                                                         {0x1023, "ARCH_REQ_XCOMP_PERM"}});
constexpr auto kAtFlags =
    std::to_array<Named>({NAMED(AT_SYMLINK_NOFOLLOW), NAMED(AT_REMOVEDIR), NAMED(AT_SYMLINK_FOLLOW),
                          NAMED(AT_NO_AUTOMOUNT), NAMED(AT_EMPTY_PATH), NAMED(AT_RECURSIVE)});
constexpr auto kClocks = std::to_array<Named>(
    {NAMED(CLOCK_REALTIME), NAMED(CLOCK_MONOTONIC), NAMED(CLOCK_PROCESS_CPUTIME_ID),
     NAMED(CLOCK_THREAD_CPUTIME_ID), NAMED(CLOCK_MONOTONIC_RAW), NAMED(CLOCK_REALTIME_COARSE),
     NAMED(CLOCK_MONOTONIC_COARSE), NAMED(CLOCK_BOOTTIME), NAMED(CLOCK_REALTIME_ALARM),
     NAMED(CLOCK_BOOTTIME_ALARM), NAMED(CLOCK_TAI)});
constexpr auto kCloneFlags = std::to_array<Named>({NAMED(CLONE_VM),
                                                   NAMED(CLONE_FS),
                                                   NAMED(CLONE_FILES),
                                                   NAMED(CLONE_SIGHAND),
                                                   NAMED(CLONE_PIDFD),
                                                   NAMED(CLONE_PTRACE),
                                                   NAMED(CLONE_VFORK),
                                                   NAMED(CLONE_PARENT),
                                                   NAMED(CLONE_THREAD),
                                                   NAMED(CLONE_NEWNS),
                                                   NAMED(CLONE_SYSVSEM),
                                                   NAMED(CLONE_SETTLS),
                                                   NAMED(CLONE_PARENT_SETTID),
                                                   NAMED(CLONE_CHILD_CLEARTID),
                                                   NAMED(CLONE_UNTRACED),
                                                   NAMED(CLONE_CHILD_SETTID),
                                                   NAMED(CLONE_NEWCGROUP),
                                                   NAMED(CLONE_NEWUTS),
                                                   NAMED(CLONE_NEWIPC),
                                                   NAMED(CLONE_NEWUSER),
                                                   NAMED(CLONE_NEWPID),
                                                   NAMED(CLONE_NEWNET),
                                                   NAMED(CLONE_IO),
                                                   NAMED(CLONE_NEWTIME),
                                                   {0x100000000, "CLONE_CLEAR_SIGHAND"},
                                                   {0x200000000, "CLONE_INTO_CGROUP"}});
constexpr auto kFamilies = std::to_array<Named>(
    {NAMED(AF_UNSPEC), NAMED(AF_UNIX), NAMED(AF_INET), NAMED(AF_INET6), NAMED(AF_NETLINK),
     NAMED(AF_PACKET), NAMED(AF_KEY), NAMED(AF_CAN), NAMED(AF_TIPC), NAMED(AF_BLUETOOTH),
     NAMED(AF_ALG), NAMED(AF_VSOCK), NAMED(AF_XDP)});
constexpr auto kEpollOperations =
    std::to_array<Named>({NAMED(EPOLL_CTL_ADD), NAMED(EPOLL_CTL_DEL), NAMED(EPOLL_CTL_MOD)});
constexpr auto kFcntlCommands = std::to_array<Named>(
    {NAMED(F_DUPFD),         NAMED(F_GETFD),      NAMED(F_SETFD),      NAMED(F_GETFL),
     NAMED(F_SETFL),         NAMED(F_GETLK),      NAMED(F_SETLK),      NAMED(F_SETLKW),
     NAMED(F_SETOWN),        NAMED(F_GETOWN),     NAMED(F_SETSIG),     NAMED(F_GETSIG),
     NAMED(F_SETOWN_EX),     NAMED(F_GETOWN_EX),  NAMED(F_OFD_GETLK),  NAMED(F_OFD_SETLK),
     NAMED(F_OFD_SETLKW),    NAMED(F_SETLEASE),   NAMED(F_GETLEASE),   NAMED(F_NOTIFY),
     NAMED(F_DUPFD_CLOEXEC), NAMED(F_SETPIPE_SZ), NAMED(F_GETPIPE_SZ), NAMED(F_ADD_SEALS),
     NAMED(F_GET_SEALS)});
constexpr auto kFlockOperations =
    std::to_array<Named>({NAMED(LOCK_SH), NAMED(LOCK_EX), NAMED(LOCK_NB), NAMED(LOCK_UN)});
constexpr auto kFutexOperations = std::to_array<Named>({NAMED(FUTEX_WAIT),
                                                        NAMED(FUTEX_WAKE),
                                                        NAMED(FUTEX_REQUEUE),
                                                        NAMED(FUTEX_CMP_REQUEUE),
                                                        NAMED(FUTEX_WAKE_OP),
                                                        NAMED(FUTEX_LOCK_PI),
                                                        NAMED(FUTEX_UNLOCK_PI),
                                                        NAMED(FUTEX_TRYLOCK_PI),
                                                        NAMED(FUTEX_WAIT_BITSET),
                                                        NAMED(FUTEX_WAKE_BITSET),
                                                        NAMED(FUTEX_WAIT_REQUEUE_PI),
                                                        NAMED(FUTEX_CMP_REQUEUE_PI),
                                                        NAMED(FUTEX_LOCK_PI2),
                                                        NAMED(FUTEX_WAIT_PRIVATE),
                                                        NAMED(FUTEX_WAKE_PRIVATE),
                                                        NAMED(FUTEX_REQUEUE_PRIVATE),
                                                        NAMED(FUTEX_CMP_REQUEUE_PRIVATE),
                                                        NAMED(FUTEX_WAKE_OP_PRIVATE),
                                                        NAMED(FUTEX_LOCK_PI_PRIVATE),
                                                        NAMED(FUTEX_UNLOCK_PI_PRIVATE),
                                                        NAMED(FUTEX_TRYLOCK_PI_PRIVATE),
                                                        NAMED(FUTEX_WAIT_BITSET_PRIVATE),
                                                        NAMED(FUTEX_WAKE_BITSET_PRIVATE),
                                                        NAMED(FUTEX_WAIT_REQUEUE_PI_PRIVATE),
                                                        NAMED(FUTEX_CMP_REQUEUE_PI_PRIVATE),
                                                        NAMED(FUTEX_LOCK_PI2_PRIVATE)});
constexpr auto kFutexFlags = std::to_array<Named>({NAMED(FUTEX_CLOCK_REALTIME)});
constexpr auto kIdTypes =
    std::to_array<Named>({NAMED(P_ALL), NAMED(P_PID), NAMED(P_PGID), {3, "P_PIDFD"}});
constexpr auto kIoctlRequests = std::to_array<Named>(
    {NAMED(TCGETS),          NAMED(TCSETS),       NAMED(TCSETSW),     NAMED(TCSETSF),
     NAMED(TCFLSH),          NAMED(TIOCSCTTY),    NAMED(TIOCGPGRP),   NAMED(TIOCSPGRP),
     NAMED(TIOCGWINSZ),      NAMED(TIOCSWINSZ),   NAMED(TIOCOUTQ),    NAMED(TIOCNOTTY),
     NAMED(TIOCGPTN),        NAMED(TIOCSPTLCK),   NAMED(FIONREAD),    NAMED(FIONBIO),
     NAMED(FIOCLEX),         NAMED(FIONCLEX),     NAMED(FIOASYNC),    NAMED(SIOCGIFNAME),
     NAMED(SIOCGIFCONF),     NAMED(SIOCGIFFLAGS), NAMED(SIOCGIFADDR), NAMED(SIOCGIFINDEX),
     {0x40049409, "FICLONE"}});
constexpr auto kLevels = std::to_array<Named>(
    {NAMED(SOL_IP), NAMED(SOL_SOCKET), NAMED(SOL_TCP), NAMED(SOL_UDP), NAMED(SOL_IPV6),
     NAMED(SOL_RAW), NAMED(SOL_PACKET), NAMED(SOL_NETLINK), NAMED(SOL_TLS)});
constexpr auto kMapTypes =
    std::to_array<Named>({NAMED(MAP_SHARED), NAMED(MAP_PRIVATE), NAMED(MAP_SHARED_VALIDATE)});
constexpr auto kMapFlags = std::to_array<Named>({NAMED(MAP_FIXED),
                                                 NAMED(MAP_ANONYMOUS),
                                                 {0x40, "MAP_32BIT"},
                                                 NAMED(MAP_NORESERVE),
                                                 NAMED(MAP_POPULATE),
                                                 NAMED(MAP_NONBLOCK),
                                                 NAMED(MAP_GROWSDOWN),
                                                 NAMED(MAP_DENYWRITE),
                                                 NAMED(MAP_EXECUTABLE),
                                                 NAMED(MAP_LOCKED),
                                                 NAMED(MAP_STACK),
                                                 NAMED(MAP_HUGETLB),
                                                 NAMED(MAP_SYNC),
                                                 NAMED(MAP_FIXED_NOREPLACE)});
constexpr auto kMaskOperations =
    std::to_array<Named>({NAMED(SIG_BLOCK), NAMED(SIG_UNBLOCK), NAMED(SIG_SETMASK)});
constexpr auto kMountFlags = std::to_array<Named>(
    {NAMED(MS_RDONLY),      NAMED(MS_NOSUID),    NAMED(MS_NODEV),       NAMED(MS_NOEXEC),
     NAMED(MS_SYNCHRONOUS), NAMED(MS_REMOUNT),   NAMED(MS_MANDLOCK),    NAMED(MS_DIRSYNC),
     NAMED(MS_NOSYMFOLLOW), NAMED(MS_NOATIME),   NAMED(MS_NODIRATIME),  NAMED(MS_BIND),
     NAMED(MS_MOVE),        NAMED(MS_REC),       NAMED(MS_SILENT),      NAMED(MS_POSIXACL),
     NAMED(MS_UNBINDABLE),  NAMED(MS_PRIVATE),   NAMED(MS_SLAVE),       NAMED(MS_SHARED),
     NAMED(MS_RELATIME),    NAMED(MS_I_VERSION), NAMED(MS_STRICTATIME), NAMED(MS_LAZYTIME)});
constexpr auto kMessageFlags = std::to_array<Named>(
    {NAMED(MSG_OOB), NAMED(MSG_PEEK), NAMED(MSG_DONTROUTE), NAMED(MSG_CTRUNC), NAMED(MSG_TRUNC),
     NAMED(MSG_DONTWAIT), NAMED(MSG_EOR), NAMED(MSG_WAITALL), NAMED(MSG_CONFIRM),
     NAMED(MSG_ERRQUEUE), NAMED(MSG_NOSIGNAL), NAMED(MSG_MORE), NAMED(MSG_WAITFORONE),
     NAMED(MSG_ZEROCOPY), NAMED(MSG_FASTOPEN), NAMED(MSG_CMSG_CLOEXEC)});
constexpr auto kOpenModes =
    std::to_array<Named>({NAMED(O_RDONLY), NAMED(O_WRONLY), NAMED(O_RDWR), NAMED(O_ACCMODE)});
/// In a 64-bit program, the C library makes O_LARGEFILE 0. Arm swaps its bit with O_NOFOLLOW's.
constexpr std::uint64_t kLargeFile = O_NOFOLLOW == 0400000 ? 0100000 : 0400000;
constexpr auto kOpenFlags = std::to_array<Named>({NAMED(O_CREAT),
                                                  NAMED(O_EXCL),
                                                  NAMED(O_NOCTTY),
                                                  NAMED(O_TRUNC),
                                                  NAMED(O_APPEND),
                                                  NAMED(O_NONBLOCK),
                                                  NAMED(O_SYNC),
                                                  NAMED(O_DSYNC),
                                                  NAMED(O_DIRECT),
                                                  {kLargeFile, "O_LARGEFILE"},
                                                  NAMED(O_NOFOLLOW),
                                                  NAMED(O_NOATIME),
                                                  NAMED(O_CLOEXEC),
                                                  NAMED(O_PATH),
                                                  NAMED(O_TMPFILE),
                                                  NAMED(O_DIRECTORY),
                                                  NAMED(FASYNC)});
constexpr auto kPrctlOptions = std::to_array<Named>({NAMED(PR_SET_PDEATHSIG),
                                                     NAMED(PR_GET_PDEATHSIG),
                                                     NAMED(PR_GET_DUMPABLE),
                                                     NAMED(PR_SET_DUMPABLE),
                                                     NAMED(PR_GET_KEEPCAPS),
                                                     NAMED(PR_SET_KEEPCAPS),
                                                     NAMED(PR_SET_NAME),
                                                     NAMED(PR_GET_NAME),
                                                     NAMED(PR_GET_SECCOMP),
                                                     NAMED(PR_SET_SECCOMP),
                                                     NAMED(PR_CAPBSET_READ),
                                                     NAMED(PR_CAPBSET_DROP),
                                                     NAMED(PR_GET_SECUREBITS),
                                                     NAMED(PR_SET_SECUREBITS),
                                                     NAMED(PR_SET_TIMERSLACK),
                                                     NAMED(PR_GET_TIMERSLACK),
                                                     NAMED(PR_SET_MM),
                                                     NAMED(PR_SET_PTRACER),
                                                     NAMED(PR_SET_CHILD_SUBREAPER),
                                                     NAMED(PR_GET_CHILD_SUBREAPER),
                                                     NAMED(PR_SET_NO_NEW_PRIVS),
                                                     NAMED(PR_GET_NO_NEW_PRIVS),
                                                     NAMED(PR_SET_THP_DISABLE),
                                                     NAMED(PR_GET_THP_DISABLE),
                                                     NAMED(PR_CAP_AMBIENT),
                                                     {0x53564d41, "PR_SET_VMA"}});
constexpr auto kProtections =
    std::to_array<Named>({NAMED(PROT_NONE), NAMED(PROT_READ), NAMED(PROT_WRITE), NAMED(PROT_EXEC),
                          NAMED(PROT_GROWSDOWN), NAMED(PROT_GROWSUP)});
constexpr auto kRandomFlags =
    std::to_array<Named>({NAMED(GRND_NONBLOCK), NAMED(GRND_RANDOM), NAMED(GRND_INSECURE)});
constexpr auto kRemapFlags =
    std::to_array<Named>({NAMED(MREMAP_MAYMOVE), NAMED(MREMAP_FIXED), NAMED(MREMAP_DONTUNMAP)});
constexpr auto kRenameFlags =
    std::to_array<Named>({NAMED(RENAME_NOREPLACE), NAMED(RENAME_EXCHANGE), NAMED(RENAME_WHITEOUT)});
constexpr auto kResources = std::to_array<Named>(
    {NAMED(RLIMIT_CPU), NAMED(RLIMIT_FSIZE), NAMED(RLIMIT_DATA), NAMED(RLIMIT_STACK),
     NAMED(RLIMIT_CORE), NAMED(RLIMIT_RSS), NAMED(RLIMIT_NPROC), NAMED(RLIMIT_NOFILE),
     NAMED(RLIMIT_MEMLOCK), NAMED(RLIMIT_AS), NAMED(RLIMIT_LOCKS), NAMED(RLIMIT_SIGPENDING),
     NAMED(RLIMIT_MSGQUEUE), NAMED(RLIMIT_NICE), NAMED(RLIMIT_RTPRIO), NAMED(RLIMIT_RTTIME)});
constexpr auto kShutdownModes =
    std::to_array<Named>({NAMED(SHUT_RD), NAMED(SHUT_WR), NAMED(SHUT_RDWR)});
constexpr auto kSocketTypes =
    std::to_array<Named>({NAMED(SOCK_STREAM), NAMED(SOCK_DGRAM), NAMED(SOCK_RAW), NAMED(SOCK_RDM),
                          NAMED(SOCK_SEQPACKET), NAMED(SOCK_PACKET)});
constexpr auto kSocketFlags = std::to_array<Named>({NAMED(SOCK_CLOEXEC), NAMED(SOCK_NONBLOCK)});
constexpr auto kStatxSyncs = std::to_array<Named>(
    {NAMED(AT_STATX_SYNC_AS_STAT), NAMED(AT_STATX_FORCE_SYNC), NAMED(AT_STATX_DONT_SYNC)});
constexpr auto kStatxMask = std::to_array<Named>({NAMED(STATX_ALL),
                                                  NAMED(STATX_BASIC_STATS),
                                                  NAMED(STATX_TYPE),
                                                  NAMED(STATX_MODE),
                                                  NAMED(STATX_NLINK),
                                                  NAMED(STATX_UID),
                                                  NAMED(STATX_GID),
                                                  NAMED(STATX_ATIME),
                                                  NAMED(STATX_MTIME),
                                                  NAMED(STATX_CTIME),
                                                  NAMED(STATX_INO),
                                                  NAMED(STATX_SIZE),
                                                  NAMED(STATX_BLOCKS),
                                                  NAMED(STATX_BTIME),
                                                  NAMED(STATX_MNT_ID),
                                                  {0x2000, "STATX_DIOALIGN"}});
constexpr auto kTimerFlags = std::to_array<Named>({NAMED(TIMER_ABSTIME)});
constexpr auto kUnmountFlags = std::to_array<Named>(
    {NAMED(MNT_FORCE), NAMED(MNT_DETACH), NAMED(MNT_EXPIRE), NAMED(UMOUNT_NOFOLLOW)});
constexpr auto kWaitOptions =
    std::to_array<Named>({NAMED(WNOHANG), NAMED(WEXITED), NAMED(WSTOPPED), NAMED(WCONTINUED),
                          NAMED(WNOWAIT), NAMED(__WCLONE), NAMED(__WALL), NAMED(__WNOTHREAD)});
constexpr auto kWhence = std::to_array<Named>(
    {NAMED(SEEK_SET), NAMED(SEEK_CUR), NAMED(SEEK_END), NAMED(SEEK_DATA), NAMED(SEEK_HOLE)});

constexpr auto kChildCodes =
    std::to_array<Named>({NAMED(CLD_EXITED), NAMED(CLD_KILLED), NAMED(CLD_DUMPED),
                          NAMED(CLD_TRAPPED), NAMED(CLD_STOPPED), NAMED(CLD_CONTINUED)});
constexpr auto kDescriptorFlags = std::to_array<Named>({NAMED(FD_CLOEXEC)});
constexpr auto kFileTypes =
    std::to_array<Named>({NAMED(S_IFREG), NAMED(S_IFDIR), NAMED(S_IFLNK), NAMED(S_IFCHR),
                          NAMED(S_IFBLK), NAMED(S_IFIFO), NAMED(S_IFSOCK)});
constexpr auto kInternetProtocols =
    std::to_array<Named>({NAMED(IPPROTO_IP), NAMED(IPPROTO_ICMP), NAMED(IPPROTO_TCP),
                          NAMED(IPPROTO_UDP), NAMED(IPPROTO_ICMPV6), NAMED(IPPROTO_SCTP),
                          NAMED(IPPROTO_UDPLITE), NAMED(IPPROTO_RAW), NAMED(IPPROTO_MPTCP)});
constexpr auto kNetlinkProtocols =
    std::to_array<Named>({NAMED(NETLINK_ROUTE), NAMED(NETLINK_SOCK_DIAG), NAMED(NETLINK_XFRM),
                          NAMED(NETLINK_AUDIT), NAMED(NETLINK_CONNECTOR), NAMED(NETLINK_NETFILTER),
                          NAMED(NETLINK_KOBJECT_UEVENT), NAMED(NETLINK_GENERIC)});
constexpr auto kResolveFlags = std::to_array<Named>(
    {NAMED(RESOLVE_NO_XDEV), NAMED(RESOLVE_NO_MAGICLINKS), NAMED(RESOLVE_NO_SYMLINKS),
     NAMED(RESOLVE_BENEATH), NAMED(RESOLVE_IN_ROOT), NAMED(RESOLVE_CACHED)});
constexpr auto kSigactionFlags = std::to_array<Named>({{0x4000000, "SA_RESTORER"},
                                                       NAMED(SA_ONSTACK),
                                                       NAMED(SA_RESTART),
                                                       NAMED(SA_INTERRUPT),
                                                       NAMED(SA_NODEFER),
                                                       NAMED(SA_RESETHAND),
                                                       NAMED(SA_SIGINFO),
                                                       NAMED(SA_NOCLDSTOP),
                                                       NAMED(SA_NOCLDWAIT)});
constexpr auto kSignalCodes =
    std::to_array<Named>({NAMED(SI_USER), NAMED(SI_KERNEL), NAMED(SI_QUEUE), NAMED(SI_TIMER),
                          NAMED(SI_MESGQ), NAMED(SI_ASYNCIO), NAMED(SI_SIGIO), NAMED(SI_TKILL)});
constexpr auto kStatxAttributes = std::to_array<Named>(
    {NAMED(STATX_ATTR_COMPRESSED), NAMED(STATX_ATTR_IMMUTABLE), NAMED(STATX_ATTR_APPEND),
     NAMED(STATX_ATTR_NODUMP), NAMED(STATX_ATTR_ENCRYPTED), NAMED(STATX_ATTR_AUTOMOUNT),
     NAMED(STATX_ATTR_MOUNT_ROOT), NAMED(STATX_ATTR_VERITY), NAMED(STATX_ATTR_DAX)});

constexpr auto kSocketOptions = std::to_array<Named>(
    {NAMED(SO_DEBUG),         NAMED(SO_REUSEADDR),   NAMED(SO_TYPE),         NAMED(SO_ERROR),
     NAMED(SO_DONTROUTE),     NAMED(SO_BROADCAST),   NAMED(SO_SNDBUF),       NAMED(SO_RCVBUF),
     NAMED(SO_KEEPALIVE),     NAMED(SO_OOBINLINE),   NAMED(SO_PRIORITY),     NAMED(SO_LINGER),
     NAMED(SO_REUSEPORT),     NAMED(SO_PASSCRED),    NAMED(SO_PEERCRED),     NAMED(SO_RCVLOWAT),
     NAMED(SO_SNDLOWAT),      NAMED(SO_RCVTIMEO),    NAMED(SO_SNDTIMEO),     NAMED(SO_BINDTODEVICE),
     NAMED(SO_ATTACH_FILTER), NAMED(SO_TIMESTAMP),   NAMED(SO_ACCEPTCONN),   NAMED(SO_PEERSEC),
     NAMED(SO_SNDBUFFORCE),   NAMED(SO_RCVBUFFORCE), NAMED(SO_MARK),         NAMED(SO_PROTOCOL),
     NAMED(SO_DOMAIN),        NAMED(SO_BUSY_POLL),   NAMED(SO_INCOMING_CPU), NAMED(SO_ZEROCOPY)});
constexpr auto kTcpOptions = std::to_array<Named>(
    {NAMED(TCP_NODELAY), NAMED(TCP_MAXSEG), NAMED(TCP_CORK), NAMED(TCP_KEEPIDLE),
     NAMED(TCP_KEEPINTVL), NAMED(TCP_KEEPCNT), NAMED(TCP_SYNCNT), NAMED(TCP_LINGER2),
     NAMED(TCP_DEFER_ACCEPT), NAMED(TCP_WINDOW_CLAMP), NAMED(TCP_INFO), NAMED(TCP_QUICKACK),
     NAMED(TCP_CONGESTION), NAMED(TCP_USER_TIMEOUT), NAMED(TCP_FASTOPEN), NAMED(TCP_NOTSENT_LOWAT),
     NAMED(TCP_FASTOPEN_CONNECT), NAMED(TCP_ULP)});
constexpr auto kIpOptions = std::to_array<Named>(
    {NAMED(IP_TOS), NAMED(IP_TTL), NAMED(IP_HDRINCL), NAMED(IP_OPTIONS), NAMED(IP_PKTINFO),
     NAMED(IP_MTU_DISCOVER), NAMED(IP_RECVERR), NAMED(IP_MTU), NAMED(IP_FREEBIND),
     NAMED(IP_TRANSPARENT), NAMED(IP_BIND_ADDRESS_NO_PORT), NAMED(IP_MULTICAST_IF),
     NAMED(IP_MULTICAST_TTL), NAMED(IP_MULTICAST_LOOP), NAMED(IP_ADD_MEMBERSHIP),
     NAMED(IP_DROP_MEMBERSHIP)});
constexpr auto kIpv6Options = std::to_array<Named>(
    {NAMED(IPV6_UNICAST_HOPS), NAMED(IPV6_MULTICAST_IF), NAMED(IPV6_MULTICAST_HOPS),
     NAMED(IPV6_MULTICAST_LOOP), NAMED(IPV6_ADD_MEMBERSHIP), NAMED(IPV6_DROP_MEMBERSHIP),
     NAMED(IPV6_MTU_DISCOVER), NAMED(IPV6_RECVERR), NAMED(IPV6_V6ONLY), NAMED(IPV6_RECVPKTINFO),
     NAMED(IPV6_TCLASS)});

#undef NAMED

/// The bits of `mask` hold one of `choices`, and each of the other bits is a flag.
struct Names {
  std::uint64_t mask = 0;
  Table choices{};
  Table flags{};
};

constexpr Names one_of(Table choices) { return {UINT32_MAX, choices}; }
constexpr Names any_of(Table flags) { return {0, {}, flags}; }

std::optional<Names> names_of(Arg kind) {
  constexpr std::uint64_t kSocketTypeMask = 0xf;
  constexpr std::uint64_t kFutexOperationMask = 0xff;
  switch (kind) {
    case Arg::access_flags: return any_of(kAccessFlags);
    case Arg::access_mode: return any_of(kAccessModes);
    case Arg::advice: return one_of(kAdvice);
    case Arg::arch_prctl_option: return one_of(kArchPrctlOptions);
    case Arg::at_flags: return any_of(kAtFlags);
    case Arg::clock_id: return one_of(kClocks);
    case Arg::clone_flags: return any_of(kCloneFlags);
    case Arg::domain: return one_of(kFamilies);
    case Arg::epoll_operation: return one_of(kEpollOperations);
    case Arg::fcntl_command: return one_of(kFcntlCommands);
    case Arg::fd_flags: return any_of(kOpenFlags);
    case Arg::flock_operation: return any_of(kFlockOperations);
    case Arg::futex_operation: return Names{kFutexOperationMask, kFutexOperations, kFutexFlags};
    case Arg::id_type: return one_of(kIdTypes);
    case Arg::ioctl_request: return one_of(kIoctlRequests);
    case Arg::level: return one_of(kLevels);
    case Arg::map_flags: return Names{MAP_TYPE, kMapTypes, kMapFlags};
    case Arg::mask_operation: return one_of(kMaskOperations);
    case Arg::mount_flags: return any_of(kMountFlags);
    case Arg::msg_flags: return any_of(kMessageFlags);
    case Arg::open_flags: return Names{O_ACCMODE, kOpenModes, kOpenFlags};
    case Arg::prctl_option: return one_of(kPrctlOptions);
    case Arg::protection: return any_of(kProtections);
    case Arg::random_flags: return any_of(kRandomFlags);
    case Arg::remap_flags: return any_of(kRemapFlags);
    case Arg::rename_flags: return any_of(kRenameFlags);
    case Arg::resource: return one_of(kResources);
    case Arg::shutdown_mode: return one_of(kShutdownModes);
    case Arg::socket_flags: return any_of(kSocketFlags);
    case Arg::socket_type: return Names{kSocketTypeMask, kSocketTypes, kSocketFlags};
    case Arg::statx_flags: return Names{AT_STATX_SYNC_TYPE, kStatxSyncs, kAtFlags};
    case Arg::statx_mask: return any_of(kStatxMask);
    case Arg::timer_flags: return any_of(kTimerFlags);
    case Arg::unmount_flags: return any_of(kUnmountFlags);
    case Arg::wait_options: return any_of(kWaitOptions);
    case Arg::whence: return one_of(kWhence);
    default: return std::nullopt;
  }
}

Names names_of(Inner kind) {
  switch (kind) {
    case Inner::child_code: return one_of(kChildCodes);
    case Inner::descriptor_flags: return any_of(kDescriptorFlags);
    case Inner::file_type: return one_of(kFileTypes);
    case Inner::internet_protocol: return one_of(kInternetProtocols);
    case Inner::netlink_protocol: return one_of(kNetlinkProtocols);
    case Inner::resolve_flags: return any_of(kResolveFlags);
    case Inner::sigaction_flags: return any_of(kSigactionFlags);
    case Inner::signal_code: return one_of(kSignalCodes);
    case Inner::statx_attributes: return any_of(kStatxAttributes);
  }
  return {};
}

void print_names(TextOut& out, const Names& names, std::uint64_t value) {
  std::string_view bar;
  const auto add = [&](const Named& named) { out << std::exchange(bar, "|") << named.name; };
  const auto choice = std::ranges::find(names.choices, value & names.mask, &Named::value);
  std::uint64_t rest = value;
  if (choice != names.choices.end()) {
    add(*choice);
    rest &= ~names.mask;
  }
  for (const Named& flag : names.flags) {
    if (flag.value == 0 ? value != 0 : (rest & flag.value) != flag.value) continue;
    add(flag);
    rest &= ~flag.value;
  }
  if (rest != 0 || bar.empty()) print_hex(out << bar, rest);
}

struct Restart {
  int error;
  std::string_view name;
  std::string_view reason;
};

/// No program sees these: the kernel either makes the call again, or turns them into EINTR.
constexpr auto kRestarts = std::to_array<Restart>({
    {512, "ERESTARTSYS", "restarts if the handler has SA_RESTART"},
    {513, "ERESTARTNOINTR", "restarts"},
    {514, "ERESTARTNOHAND", "restarts if there is no handler"},
    {516, "ERESTART_RESTARTBLOCK", "goes on as restart_syscall if there is no handler"},
});

}  // namespace

void print_hex(TextOut& out, std::uint64_t value) { (value != 0 ? out << "0x" : out).hex(value); }

void print_pointer(TextOut& out, std::uint64_t address) {
  address == 0 ? out << "NULL" : (out << "0x").hex(address);
}

void print_mode(TextOut& out, std::uint64_t mode) {
  (out << '0').number<8>(mode & 0177777, 2, '0');
}

void print_file_mode(TextOut& out, std::uint64_t mode) {
  if ((mode & S_IFMT) != 0) {
    print_named(out, Inner::file_type, mode & S_IFMT);
    out << '|';
  }
  if ((mode & S_ISUID) != 0) out << "S_ISUID|";
  if ((mode & S_ISGID) != 0) out << "S_ISGID|";
  if ((mode & S_ISVTX) != 0) out << "S_ISVTX|";
  print_mode(out, mode & ACCESSPERMS);
}

void print_device(TextOut& out, std::uint64_t device) {
  print_hex(out << "makedev(", major(device));
  print_hex(out << ", ", minor(device));
  out << ')';
}

bool print_named(TextOut& out, Arg kind, std::uint64_t value) {
  const std::optional<Names> names = names_of(kind);
  // The upper half of an int's register is whatever the caller left there.
  if (names) print_names(out, *names, kind == Arg::clone_flags ? value : value & UINT32_MAX);
  return names.has_value();
}

void print_named(TextOut& out, Inner kind, std::uint64_t value) {
  print_names(out, names_of(kind), value & UINT32_MAX);
}

void print_socket_option(TextOut& out, std::uint64_t level, std::uint64_t option) {
  const auto options = [&]() -> Table {
    switch (static_cast<int>(level)) {
      case SOL_SOCKET: return kSocketOptions;
      case SOL_TCP: return kTcpOptions;
      case SOL_IP: return kIpOptions;
      case SOL_IPV6: return kIpv6Options;
      default: return {};
    }
  };
  print_names(out, one_of(options()), option & UINT32_MAX);
}

std::string signal_name(int number) {
  // The C library keeps the kernel's first real-time signals for itself, so SIGRTMIN is higher.
  constexpr int kFirstRealtime = 32;
  if (number == kFirstRealtime) return "SIGRTMIN";
  if (number > kFirstRealtime && number < NSIG) {
    return "SIGRT_" + std::to_string(number - kFirstRealtime);
  }
  if (number == SIGIO) return "SIGIO";
  const char* const name = number > 0 ? ::sigabbrev_np(number) : nullptr;
  return name != nullptr ? std::string("SIG") + name : std::to_string(number);
}

std::string error_name(int number) {
  constexpr int kKernelsNotSupported = 524;
  if (const char* const name = ::strerrorname_np(number)) return name;
  if (number == kKernelsNotSupported) return "ENOTSUPP";
  const auto* const restart = std::ranges::find(kRestarts, number, &Restart::error);
  return restart != kRestarts.end() ? std::string(restart->name) : "E" + std::to_string(number);
}

std::string_view restart_reason(int error) {
  const auto* const restart = std::ranges::find(kRestarts, error, &Restart::error);
  return restart != kRestarts.end() ? restart->reason : "";
}

}  // namespace collect::trace
