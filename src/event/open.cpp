#include "event/open.h"

#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <array>

#include "event/advice.h"
#include "event/configure.h"
#include "format/record.h"
#include "os/files.h"
#include "os/limits.h"
#include "os/notes.h"
#include "os/text.h"

namespace collect::event {
namespace {

struct Explanation {
  std::string cause;
  std::string fix{};
};

Explanation explain_denial(const Event& event, Place place) {
  const bool privileged = os::has_capability(CAP_PERFMON) || os::has_capability(CAP_SYS_ADMIN);
  const int level = privileged ? -1 : os::paranoid_level().value_or(2);
  const auto needs = [&](int wanted, std::string_view what) -> Explanation {
    return {fmt::format("kernel.perf_event_paranoid is {}, which forbids {}", level, what),
            advice::paranoid(wanted)};
  };
  if (!open_attr(dummy_attr(), {kOwnThread})) {
    if (level > 2) return needs(2, "all recording");
    return {"perf_event_open is blocked for this process", advice::blocked_system_call()};
  }
  if (!place.thread && level > 0) return needs(0, "recording whole CPUs");
  if (!event.attr.exclude_kernel && level > 1) return needs(1, "sampling the kernel");
  if ((event.attr.branch_sample_type & (PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV)) != 0 &&
      level > 1) {
    return needs(1, "recording the kernel's branches");
  }
  if (event.attr.namespaces && !privileged)
    return {"`Sampling::namespaces` needs CAP_PERFMON", "run as root"};
  if (place.thread && !open_attr(dummy_attr(), {place.thread})) {
    return {fmt::format("this user may not trace thread {}", number(*place.thread)),
            "run as root, or as the user that owns it"};
  }
  if (event.tracepoint && level > -1) return needs(-1, "reading this tracepoint's data");
  return {"the kernel or a security module does not permit it"};
}

/// Whether the event opens outside its group, once `change` has been made to its attr. The kernel
/// answers EINVAL to almost everything, so only such an experiment finds the cause.
bool opens_alone(const Event& event, Place place, auto&& change) {
  perf_event_attr attr = event.attr;
  attr.disabled = 1;
  attr.enable_on_exec = attr.inherit = 0;
  change(attr);
  return static_cast<bool>(open_attr(attr, place));
}

Explanation explain_precision(const Event& event, Place place) {
  const auto in_all_modes = [](perf_event_attr& attr) {
    attr.exclude_user = attr.exclude_kernel = attr.exclude_hv = 0;
    attr.exclude_guest = attr.exclude_host = attr.exclude_idle = 0;
  };
  if (opens_alone(event, place, in_all_modes)) {
    return {"its precise sampling cannot leave out user mode, the kernel or guests",
            "leave out :p, or else the other modifiers"};
  }
  if (errno == EACCES) {
    return {"it cannot be that precise in user mode alone",
            "use fewer :p, or :P; or to include the kernel, " + advice::paranoid(1)};
  }
  return {"it cannot be that precise", "use fewer :p, or :P"};
}

Explanation explain_refusal(const Event& event, Place place, int error) {
  const perf_event_attr& attr = event.attr;
  if (topdown_of(event) != Hardware::Topdown::none && attr.sample_period != 0 && event.is_member) {
    return {"topdown metrics can be counted, but not sampled",
            "count them, or read them with another event's samples: {slots,cycles," +
                os::printable(event.name) + "}:S"};
  }
  if (event.hardware && !event.hardware->is_core && place.thread) {
    return {"its PMU does not follow tasks", "use `Target::cpus`"};
  }
  if (event.is_member && opens_alone(event, place, [](perf_event_attr&) {})) {
    if (event.use != Event::Use::recording) {
      return {"it cannot be counted together with the other toggled events",
              "toggle fewer at once"};
    }
    return {"it does not fit in its group", attr.sample_type & PERF_SAMPLE_READ
                                                ? "split the group"
                                                : "split the group, or add :W to it"};
  }
  if (attr.branch_sample_type != 0) {
    return {"it cannot record branches on this machine",
            "`Sampling::branch_filter` and `CallGraph::Mode::lbr` need a hardware event and a CPU "
            "with branch records"};
  }
  if (attr.precise_ip != 0) return explain_precision(event, place);
  if (attr.type == PERF_TYPE_BREAKPOINT) {
    return {"the CPU cannot watch that",
            "align the address to a length of 1, 2, 4 or 8, and try rw"};
  }
  if (attr.use_clockid && attr.clockid != CLOCK_MONOTONIC && attr.clockid != CLOCK_MONOTONIC_RAW) {
    return {"it cannot use that clock", "set `Sampling::clock` to monotonic or monotonic_raw"};
  }
  if (event.use != Event::Use::recording && event.is_member) {
    return {"it cannot be counted together with the other toggled events", "toggle fewer at once"};
  }
  if (topdown_of(event) == Hardware::Topdown::metric) {
    return {"it needs a group that `slots` leads without sampling",
            "count it in a group of its own"};
  }
  return {fmt::format("its PMU refuses to sample it this way ({})", os::error_text(error)),
          "check its terms and modifiers; some events can only be counted"};
}

Explanation explain(const Event& event, Place place, int error) {
  switch (error) {
    case EACCES:
    case EPERM: return explain_denial(event, place);
    case ENOSYS: return {"this kernel has no perf events", advice::blocked_system_call()};
    case ENOENT:
    case ENODEV:
    case ENXIO:
      if (event.cgroup) {
        return {"its cgroup is gone, or has no perf_event controller",
                "on cgroup v2, enable any controller in the root's cgroup.subtree_control"};
      }
      return {"this machine has no counter for it", advice::no_pmu()};
    case EMFILE: return {"too many open files", advice::open_files(2 * os::file_limit().hard)};
    case ENOSPC: return {"the CPU's debug registers are all in use", "use fewer breakpoints"};
    case EBUSY: return {"another user holds the PMU exclusively", "stop the other profiler"};
    case EOVERFLOW:
      return {
          "its call chains are deeper than the kernel allows",
          fmt::format("`sudo sysctl kernel.perf_event_max_stack={}`", event.attr.sample_max_stack)};
    case EINVAL:
    case EOPNOTSUPP: return explain_refusal(event, place, error);
    default: return {os::error_text(error)};
  }
}

}  // namespace

os::Fd open_attr(const perf_event_attr& attr, Place place, int group_fd, int cgroup_fd,
                 unsigned long flags) {
  perf_event_attr copy = attr;  // The kernel may write its own size back.
  const int target = place.thread ? number(*place.thread) : cgroup_fd;
  if (cgroup_fd >= 0) flags |= PERF_FLAG_PID_CGROUP;
  return os::Fd(static_cast<int>(
      ::syscall(SYS_perf_event_open, &copy, target, number(place.cpu), group_fd, flags)));
}

os::Fd open_event(const Event& event, Place place, int group_fd) {
  perf_event_attr attr = event.attr;
  const auto open = [&] {
    return open_attr(attr, place, group_fd, event.cgroup ? event.cgroup->get() : -1,
                     event.open_flags);
  };
  os::Fd fd = open();
  // The kernel lowers its limit at any time, when it finds that sampling interrupts take too long.
  while (!fd && errno == EINVAL && attr.freq) {
    const std::uint64_t limit = os::max_sample_rate_hz();
    if (attr.sample_freq <= limit) {
      errno = EINVAL;
      break;
    }
    attr.sample_freq = limit;
    fd = open();
    if (!fd || event.notes == nullptr) continue;
    event.notes->add(fmt::format(
        "the kernel has lowered its limit to {} Hz, so threads and CPUs that are added from now on "
        "are sampled at that rate instead of {}",
        limit, event.attr.sample_freq));
  }
  if (fd && !event.filter.empty() &&
      ::ioctl(fd.get(), PERF_EVENT_IOC_SET_FILTER, event.filter.c_str()) != 0) {
    throw UsageError(
        fmt::format("the kernel refuses the filter {} for {}: {}", os::quote(event.filter),
                    os::quote(event.name), os::error_text(errno)),
        "compare fields of the tracepoint's format file, as in 'fd == 1 && count > 9'");
  }
  if (fd && event.filter_program &&
      ::ioctl(fd.get(), PERF_EVENT_IOC_SET_BPF, *event.filter_program) != 0) {
    os::throw_errno("cannot attach a BPF program to " + os::quote(event.name));
  }
  return fd;
}

Error explain_open_failure(const Event& event, Place place, int error) {
  auto [cause, fix] = explain(event, place, error);
  // From perf_event_open, these two mean that no PMU takes the attr.
  const ErrorKind kind =
      error == ENOENT || error == EINVAL ? ErrorKind::unsupported : os::kind_of(error);
  if (event.role == Event::Role::process_records)
    return {kind, "cannot record: " + cause, fix, error};
  return {kind, fmt::format("cannot open {}: {}", os::quote(event.name), cause), fix, error};
}

int throw_unless_expected(const Event& event, Place place, int error, bool may_skip,
                          bool last_try) {
  const bool gone = error == (place.thread ? ESRCH : ENODEV);
  // One of a user's processes may be set-uid or undumpable; perf passes over those too.
  const bool private_task = may_skip && (error == EACCES || error == EPERM);
  if (gone || private_task || (error == EINVAL && event.is_member && !last_try)) return error;
  throw explain_open_failure(event, place, error);
}

std::uint64_t kernel_id(int fd) {
  std::uint64_t id = 0;
  if (::ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0) os::throw_errno("cannot read an event's id");
  return id;
}

void set_enabled(int fd, bool enabled) {
  // ENODEV: the PMU has been removed, and the event will hang up.
  if (::ioctl(fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) != 0 &&
      errno != ENODEV) {
    os::throw_errno(enabled ? "cannot enable an event" : "cannot disable an event");
  }
}

std::optional<Reading> read_event(int fd, std::uint64_t read_format, std::uint64_t id) {
  // The kernel refuses a group whose values would take more than this.
  std::array<std::byte, 16384> values;
  if (::read(fd, values.data(), values.size()) <= 0) return std::nullopt;
  const auto word = [&](std::size_t offset) {
    return format::load<std::uint64_t>(&values[offset]);
  };
  const format::ReadLayout layout(read_format);
  for (std::size_t i = 0; i < layout.entries(values.data()); ++i) {
    const auto entry = layout.entry(i);
    if (word(entry.id) != id) continue;
    return Reading{entry.lost != 0 ? word(entry.lost) : 0,
                   word(format::ReadLayout::kTimeEnabledOffset)};
  }
  return std::nullopt;
}

}  // namespace collect::event
