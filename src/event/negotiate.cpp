#include "event/negotiate.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "event/advice.h"
#include "event/groups.h"
#include "event/kernel_bugs.h"
#include "event/open.h"
#include "format/record.h"
#include "os/limits.h"
#include "os/text.h"

namespace collect::event {
namespace {

void confine_to_user_space(Event& event, const std::string& activity, os::Notes& notes) {
  perf_event_attr& attr = event.attr;
  // If the user chose the modes, keep them: a request for kernel mode must fail with its reason.
  if (attr.exclude_kernel || attr.exclude_user || attr.exclude_hv) return;
  // Only system call tracepoints and uprobes fire in user mode. The others would never fire.
  if (event.tracepoint && event.tracepoint->system != "syscalls" && !event.user_probe) return;
  attr.exclude_kernel = attr.exclude_hv = 1;
  if (!event.overrides.named) {
    const bool has_modifiers = !event.tracepoint && event.name.find(':') != std::string::npos;
    event.name += has_modifiers || event.name.ends_with('/') ? "u" : ":u";
  }
  notes.add(activity + " user space only; to include the kernel, " + advice::paranoid(1));
}

/// `exclude_kernel` is not all that the kernel looks at, when it decides what a user may sample.
void drop_kernel_fields(perf_event_attr& attr) {
  if (!attr.exclude_kernel) return;
  if (attr.sample_type & PERF_SAMPLE_CALLCHAIN) attr.exclude_callchain_kernel = 1;
  // A branch filter that names no mode takes the event's modes, and the hypervisor's is privileged.
  if (attr.branch_sample_type != 0) attr.exclude_hv = 1;
}

/// The kernel gives physical addresses only to those who may sample the kernel, whatever the modes.
void refuse_physical_addresses(const Event& event) {
  if (!(event.attr.sample_type & PERF_SAMPLE_PHYS_ADDR)) return;
  throw Error(ErrorKind::permission, "`Sampling::with_physical_address` needs access to the kernel",
              advice::paranoid(1), EACCES);
}

void clamp_frequency(Event& event, os::Notes& notes) {
  if (!event.attr.freq) return;
  const std::uint64_t most = os::max_sample_rate_hz();
  if (event.attr.sample_freq <= most) return;
  notes.add(fmt::format("sampling at {} Hz, the kernel's limit, instead of {}; to lift it, {}",
                        most, event.attr.sample_freq, advice::sample_rate(event.attr.sample_freq)));
  event.attr.sample_freq = most;
}

void note_surprises(const Event& event, bool cpu_wide, os::Notes& notes) {
  const perf_event_attr& attr = event.attr;
  if (counts_hits(event) && !attr.freq && attr.sample_period > 1 &&
      (attr.sample_type & PERF_SAMPLE_PERIOD)) {
    notes.add(fmt::format(
        "with `Sampling::with_period` the kernel samples every hit of {}, whatever its period",
        os::quote(event.name)));
  }
  const bool in_scheduler = attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                            attr.config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                            attr.config == PERF_COUNT_SW_CGROUP_SWITCHES;
  if (samples_software_counter(event) && in_scheduler && attr.exclude_kernel) {
    notes.add(os::quote(event.name) +
              " will have no samples, since it happens only in the kernel; "
              "`Sampling::context_switches` records switches without access to the kernel");
  }
  if (attr.exclude_kernel && attr.exclude_callchain_user && attr.sample_stack_user == 0) {
    notes.add("`Sampling::kernel_frames_only` leaves the call graphs of " + os::quote(event.name) +
              " empty, since it is not sampled in the kernel");
  }
  if (event.overrides.reads_counts && !attr.inherit && !cpu_wide) {
    notes.add(
        "events with :S do not follow new threads and children; `Target::cpus` records those too");
  }
}

bool is_missing(int error) { return error == ENOENT || error == ENODEV || error == ENXIO; }

bool is_refusal(int error) { return error == EINVAL || error == EOPNOTSUPP; }

bool is_generic(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;
}

/// Whether cpu-clock can stand in for the event. It cannot for a period or a count that is meant in
/// cycles, nor for branch records.
bool clock_can_replace(const Event& event) {
  const perf_event_attr& attr = event.attr;
  return attr.type == PERF_TYPE_HARDWARE &&
         (attr.config & kGenericConfigMask) == PERF_COUNT_HW_CPU_CYCLES && attr.sample_type != 0 &&
         attr.branch_sample_type == 0 && event.use == Event::Use::recording &&
         !event.toggling.is_trigger();
}

void replace_with_clock(Event& event, os::Notes& notes) {
  event.attr.type = PERF_TYPE_SOFTWARE;
  event.attr.config = PERF_COUNT_SW_CPU_CLOCK;
  event.hardware.reset();
  if (!event.overrides.named) {
    // On a hybrid CPU the name is PMU/cycles/MODIFIERS.
    const std::size_t slash = event.name.rfind('/');
    if (event.cpus && slash != std::string::npos) {
      const std::string modifiers = event.name.substr(slash + 1);
      event.name = modifiers.empty() ? "cycles" : "cycles:" + modifiers;
    }
    event.name.replace(0, event.name.find_first_of(":/"), "cpu-clock");
  }
  notes.add("this machine has no PMU that samples cycles, so recording cpu-clock instead");
}

/// Where `cycles` became cpu-clock on each kind of core, one event serves all their CPUs.
void merge_replaced_cycles(Events& events) {
  const auto is_lone_replacement = [&](std::size_t i) {
    const Event& event = events[i];
    return event.attr.type == PERF_TYPE_SOFTWARE && event.cpus && !event.typed_name.empty() &&
           !event.is_member && group_end(events, i) == i + 1;
  };
  for (std::size_t i = 1; i < events.size(); ++i) {
    auto& earlier = events[i - 1].cpus;
    auto& later = events[i].cpus;
    if (!is_lone_replacement(i - 1) || !is_lone_replacement(i) || !earlier || !later ||
        events[i - 1].typed_name != events[i].typed_name ||
        !os::intersect(*earlier, *later).empty()) {
      continue;
    }
    earlier->merge(*later);
    events.erase(events.begin() + static_cast<std::ptrdiff_t>(i--));
  }
}

Place trial_place(const Event& event, const std::optional<os::CpuSet>& cpus) {
  if (!cpus) return {kOwnThread};
  const os::CpuSet usable = event.cpus ? os::intersect(*cpus, *event.cpus) : *cpus;
  // A kind of core that the target leaves out is still tried, on one of its own CPUs.
  if (!usable.empty()) return {std::nullopt, *usable.begin()};
  return {std::nullopt, event.cpus->empty() ? *cpus->begin() : *event.cpus->begin()};
}

/// Opens the event once, or a second time without `exclude_guest`, and keeps the form that opened.
/// AMD's precise sampling and most uncore PMUs cannot tell guests from the host.
os::Fd try_guest_modes(Event& event, Place place, int leader_fd) {
  Event trial = event;
  trial.attr.inherit = trial.attr.enable_on_exec = 0;
  if (os::Fd fd = open_event(trial, place, leader_fd)) return fd;
  const int error = errno;
  if (is_refusal(error) && trial.attr.exclude_guest && !event.overrides.chose_guest_mode) {
    trial.attr.exclude_guest = 0;
    if (os::Fd fd = open_event(trial, place, leader_fd)) {
      event.attr.exclude_guest = 0;
      return fd;
    }
  }
  errno = error;
  return {};
}

/// For `:P`, tries each level of precision from the highest down.
os::Fd try_precisions(Event& event, Place place, int leader_fd) {
  if (!event.overrides.most_precise) return try_guest_modes(event, place, leader_fd);
  for (unsigned level = 3;; --level) {
    event.attr.precise_ip = level & 3U;
    os::Fd fd = try_guest_modes(event, place, leader_fd);
    if (fd || level == 0 || errno == EMFILE) return fd;
  }
}

/// Changes the event to the best form that opens. Holds no descriptor on failure, with errno set.
os::Fd try_event(Event& event, Place place, int leader_fd, os::Notes& notes) {
  if (os::Fd fd = try_precisions(event, place, leader_fd)) return fd;
  int error = errno;
  if (event.hardware && event.hardware->native && is_generic(event.attr) &&
      (error == ENOENT || error == EINVAL)) {
    // The driver does not take a PMU's type in the upper half of a generic event's config.
    Event native = event;
    native.attr.type = event.hardware->native->type;
    native.attr.config = event.hardware->native->config;
    if (os::Fd fd = try_precisions(native, place, leader_fd)) {
      event = std::move(native);
      return fd;
    }
    error = errno;
  }
  if ((is_missing(error) || error == EOPNOTSUPP) && clock_can_replace(event)) {
    // A PMU that merely lacks the precision asked for is no reason to give up cycles.
    Event imprecise = event;
    imprecise.attr.precise_ip = 0;
    if (event.attr.precise_ip == 0 || !try_guest_modes(imprecise, place, leader_fd)) {
      replace_with_clock(event, notes);
      return try_precisions(event, place, leader_fd);
    }
  }
  errno = error;
  return {};
}

/// Whether the group needs the counter that the NMI watchdog holds. The kernel checks a new group
/// against an empty PMU, so it accepts such a group, and then never schedules it. The watchdog is a
/// cycles event, so the test is whether one more of those fits.
bool needs_watchdogs_counter(std::span<const Event> group, Place place, int leader_fd) {
  const auto is_on_core = [](const Event& event) {
    return event.supported && event.hardware && event.hardware->is_core;
  };
  if (std::count_if(group.begin(), group.end(), is_on_core) < 2 || !os::nmi_watchdog_is_on()) {
    return false;
  }
  const Event& model = *std::find_if(group.begin(), group.end(), is_on_core);
  const Hardware hardware = model.hardware.value_or(Hardware{});
  // Arm's lockup detector, where it uses the PMU at all, came after the extended config.
  if (hardware.native && !is_generic(model.attr)) return false;
  perf_event_attr cycles = dummy_attr();
  cycles.type = PERF_TYPE_HARDWARE;
  cycles.config = PERF_COUNT_HW_CPU_CYCLES | std::uint64_t{hardware.pmu} << kPmuTypeShift;
  cycles.disabled = 0;
  cycles.use_clockid = model.attr.use_clockid;
  cycles.clockid = model.attr.clockid;
  return !open_attr(cycles, place, leader_fd, model.cgroup ? model.cgroup->get() : -1) &&
         errno == EINVAL;
}

/// Tries a run's groups against the kernel, one at a time, on the calling thread.
class GroupTrials {
 public:
  enum class Purpose { recording, counting };

  GroupTrials(Purpose purpose, const std::optional<os::CpuSet>& cpus, os::Notes& notes)
      : purpose_(purpose), cpus_(cpus), notes_(notes) {}

  /// Returns the descriptors of the tracepoints.
  std::vector<os::Fd> run(Events& events) {
    for (std::size_t leader = 0; leader < events.size();) {
      const auto group = std::span(events).subspan(leader, group_end(events, leader) - leader);
      if (try_group(group)) leader += group.size();
    }
    return std::move(tracepoints_);
  }

 private:
  /// Returns false if it has dissolved the group, whose events must then be tried again.
  bool try_group(std::span<Event> group) {
    const Place place = trial_place(group[0], cpus_);
    std::vector<os::Fd> members;
    int leader_fd = -1;
    for (Event& event : group) {
      if (!event.is_opened()) continue;
      os::Fd fd = try_event(event, place, leader_fd, notes_);
      if (fd) {
        if (leader_fd < 0) leader_fd = fd.get();
        (event.tracepoint ? tracepoints_ : members).push_back(std::move(fd));
        continue;
      }
      const int error = errno;
      if (is_refusal(error) && leader_fd >= 0 && dissolve(group, "does not fit the PMU")) {
        return false;
      }
      if (purpose_ == Purpose::recording || !is_unsupported(event, place, error)) {
        throw explain_open_failure(event, place, error);
      }
      event.supported = false;
    }
    if (!needs_watchdogs_counter(group, place, leader_fd)) return true;
    const std::string cause = "needs the counter that the NMI watchdog holds";
    const std::string fix = "; to free that counter, " + advice::nmi_watchdog();
    if (dissolve(group, cause, fix)) return false;
    notes_.add(fmt::format("the group of {} {}, and will count nothing{}", os::quote(group[0].name),
                           cause, fix));
    return true;
  }

  bool dissolve(std::span<Event> group, std::string_view cause, std::string_view fix = {}) {
    const std::string leader = group[0].name;
    if (!dissolve_weak_group(group)) return false;
    notes_.add(fmt::format("the weak group of {} {}, so its events are opened separately{}",
                           os::quote(leader), cause, fix));
    return true;
  }

  /// Whether the machine lacks the event, which does not keep the other events from being counted.
  static bool is_unsupported(const Event& event, Place place, int error) {
    if (event.toggling.is_trigger()) return false;
    if (is_missing(error) || error == EOPNOTSUPP) return true;
    // x86 answers EINVAL for a cache event that it lacks, as it does for a group that is too large.
    Event alone = event;
    alone.attr.disabled = 1;
    return error == EINVAL && event.attr.type == PERF_TYPE_HW_CACHE &&
           !try_guest_modes(alone, place, -1);
  }

  Purpose purpose_;
  const std::optional<os::CpuSet>& cpus_;
  os::Notes& notes_;
  std::vector<os::Fd> tracepoints_;
};

}  // namespace

KernelSupport detect_kernel_support() {
  const auto accepts = [](auto&& change) {
    perf_event_attr attr = dummy_attr();
    change(attr);
    // Opening the system's first task event waits for a grace period; a CPU's event does not.
    return open_attr(attr, {std::nullopt, *os::online_cpus().begin()}) ||
           open_attr(attr, {kOwnThread});
  };
  if (!accepts([](perf_event_attr&) {})) {
    const int error = errno;
    throw explain_open_failure({"", dummy_attr(), Event::Role::process_records}, {kOwnThread},
                               error);
  }
  return {
      .lost_counts = accepts([](auto& attr) { attr.read_format = format::kReadFormatLost; }),
      .build_ids = accepts([](auto& attr) { attr.build_id = 1; }),
      .kernel_samples = accepts([](auto& attr) { attr.exclude_kernel = 0; }),
      .inherited_reads = accepts([](auto& attr) {
        attr.inherit = 1;
        attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
      }),
      .kernel_symbols = accepts([](auto& attr) { attr.ksymbol = 1; }),
      // No software event records branches. An unknown bit is refused earlier, and with EINVAL.
      .branch_index = accepts([](auto& attr) {
                        attr.sample_type = PERF_SAMPLE_BRANCH_STACK;
                        attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY |
                                                  PERF_SAMPLE_BRANCH_HW_INDEX;
                      }) ||
                      errno != EINVAL,
  };
}

void refuse_excess_frequency(const Events& events) {
  const std::uint64_t most = os::max_sample_rate_hz();
  for (const Event& event : events) {
    if (!event.attr.freq || event.attr.sample_freq <= most) continue;
    throw UsageError(
        fmt::format("{} Hz is above the kernel's limit of {} Hz", event.attr.sample_freq, most),
        "lower `Sampling::frequency_hz`, or " + advice::sample_rate(event.attr.sample_freq));
  }
}

std::vector<os::Fd> negotiate(Events& events, const std::optional<os::CpuSet>& cpus,
                              const KernelSupport& support, os::Notes& notes) {
  if (!support.lost_counts) {
    notes.add(
        "this kernel does not count loss for each event (Linux 6.0 does): a ring's loss is charged "
        "to its first event, and loss at the very end may go uncounted");
  }
  if (!support.build_ids) {
    notes.add("this kernel does not report build ids (Linux 5.12 does): they are read from files");
  }
  for (Event& event : events) {
    if (!event.is_opened()) continue;
    if (!support.kernel_samples) {
      if (!cpus) confine_to_user_space(event, "recording", notes);
      drop_kernel_fields(event.attr);
      refuse_physical_addresses(event);
    }
    clamp_frequency(event, notes);
    note_surprises(event, cpus.has_value(), notes);
    for (const std::string& remark : event.remarks) notes.add(remark);
  }
  auto tracepoints = GroupTrials(GroupTrials::Purpose::recording, cpus, notes).run(events);
  merge_replaced_cycles(events);
  refuse_shared_samples(events);
  for (Event& event : events) {
    // The build ids are then read from the files, and put into the same records.
    if (event.attr.build_id && leaks_build_id_flag()) event.attr.build_id = 0;
    // The trials open at a lower frequency if the limit falls meanwhile. The attr must say so.
    clamp_frequency(event, notes);
    event.notes = &notes;
  }
  return tracepoints;
}

std::vector<os::Fd> negotiate_counting(Events& events, const std::optional<os::CpuSet>& cpus,
                                       const KernelSupport& support, os::Notes& notes) {
  for (Event& event : events) {
    if (!support.kernel_samples && !cpus) confine_to_user_space(event, "counting", notes);
  }
  return GroupTrials(GroupTrials::Purpose::counting, cpus, notes).run(events);
}

}  // namespace collect::event
