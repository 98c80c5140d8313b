#include "event/negotiate.h"

#include <fmt/core.h>

#include "event/advice.h"
#include "event/open.h"
#include "format/record.h"
#include "os/limits.h"
#include "os/text.h"

namespace collect::event {
namespace {

void confine_to_user_space(Event& event, const std::string& activity, os::Notes& notes) {
  perf_event_attr& attr = event.attr;
  // Whoever asked for the kernel by a modifier or flag gets the kernel's refusal instead.
  if (attr.exclude_kernel || attr.exclude_user || attr.exclude_hv) return;
  // Other tracepoints would open, and then never fire.
  if (event.tracepoint && event.tracepoint->system != "syscalls" && !event.user_probe) return;
  attr.exclude_kernel = attr.exclude_hv = 1;
  if (!event.overrides.named) {
    const bool has_modifiers = !event.tracepoint && event.name.find(':') != std::string::npos;
    event.name += has_modifiers || event.name.ends_with('/') ? "u" : ":u";
  }
  notes.add(activity + " user space only; to include the kernel, " + advice::paranoid(1));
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
  if (event.overrides.reads_counts && !attr.inherit && !cpu_wide) {
    notes.add(
        "events with :S do not follow new threads and children; `Target::cpus` records those too");
  }
}

bool is_missing(int error) { return error == ENOENT || error == ENODEV || error == ENXIO; }

/// Gives up one thing that perf would give up for this error. False if there is none left.
bool settle_for_less(Event& event, int error, os::Notes& notes) {
  perf_event_attr& attr = event.attr;
  const bool refused = error == EINVAL || error == EOPNOTSUPP;
  if (event.overrides.most_precise && attr.precise_ip > 0 && error != EMFILE) {
    attr.precise_ip = (attr.precise_ip - 1U) & 3U;
    return true;
  }
  if (error == EINVAL && attr.exclude_guest && attr.type >= PERF_TYPE_MAX && !attr.exclude_host) {
    attr.exclude_guest = 0;  // Many PMUs cannot tell guests apart.
    return true;
  }
  const bool cycles = attr.type == PERF_TYPE_HARDWARE && attr.config == PERF_COUNT_HW_CPU_CYCLES;
  // A period or a count in cycles would mean something else in nanoseconds.
  const bool replaceable = attr.sample_type != 0 && attr.branch_sample_type == 0 &&
                           event.use == Event::Use::recording && !event.toggling.is_trigger();
  if (cycles && (is_missing(error) || error == EOPNOTSUPP) && replaceable) {
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_CPU_CLOCK;
    if (event.overrides.most_precise) attr.precise_ip = 3;
    if (!event.overrides.named) {
      event.name.replace(0, event.name.find_first_of(":/"), "cpu-clock");
    }
    notes.add("this machine has no PMU that samples cycles, so recording cpu-clock instead");
    return true;
  }
  if (refused && event.is_member && event.overrides.weak_group &&
      !(attr.sample_type & PERF_SAMPLE_READ)) {
    event.is_member = false;
    attr.disabled = 1;
    notes.add(os::quote(event.name) + " does not fit in its weak group, and is opened outside it");
    return true;
  }
  return false;
}

Place trial_place(const Event& event, const std::optional<os::CpuSet>& cpus) {
  if (!cpus) return {kOwnThread};
  const os::CpuSet usable = event.cpus ? os::intersect(*cpus, *event.cpus) : *cpus;
  // A kind of core that the target leaves out is still tried, on one of its own CPUs.
  if (!usable.empty()) return {std::nullopt, *usable.begin()};
  return {std::nullopt, event.cpus->empty() ? *cpus->begin() : *event.cpus->begin()};
}

/// Holds none on failure, with errno set.
os::Fd try_event(Event& event, Place place, int leader_fd, os::Notes& notes) {
  if (event.overrides.most_precise) event.attr.precise_ip = 3;
  for (;;) {
    Event trial = event;
    trial.attr.inherit = trial.attr.enable_on_exec = 0;
    os::Fd fd = open_event(trial, place, event.is_member ? leader_fd : -1);
    if (fd) return fd;
    const int error = errno;
    if (settle_for_less(event, error, notes)) continue;
    errno = error;
    return {};
  }
}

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
  };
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
  std::vector<os::Fd> held;
  std::vector<os::Fd> group;
  int leader_fd = -1;
  Place place;
  for (std::size_t i = 0; i < events.size(); ++i) {
    Event& event = events[i];
    if (!event.is_member) {
      group.clear();
      place = trial_place(event, cpus);
    }
    if (!support.kernel_samples && !cpus) confine_to_user_space(event, "recording", notes);
    clamp_frequency(event, notes);
    note_surprises(event, cpus.has_value(), notes);
    const bool was_member = event.is_member;
    os::Fd fd = try_event(event, place, leader_fd, notes);
    if (!fd) throw explain_open_failure(event, place, errno);
    if (!event.is_member) leader_fd = fd.get();
    if (was_member && !event.is_member) {
      std::size_t leader = i - 1;
      while (events[leader].is_member) --leader;
      event.attr.enable_on_exec = events[leader].attr.enable_on_exec;
    }
    (event.tracepoint ? held : group).push_back(std::move(fd));
  }
  return held;
}

std::vector<os::Fd> negotiate_counting(Events& events, const std::optional<os::CpuSet>& cpus,
                                       const KernelSupport& support, os::Notes& notes) {
  std::vector<os::Fd> held;
  std::vector<os::Fd> group;
  int leader_fd = -1;
  Place place;
  for (Event& event : events) {
    if (!event.is_member) {
      group.clear();
      leader_fd = -1;
      place = trial_place(event, cpus);
    }
    if (!support.kernel_samples && !cpus) confine_to_user_space(event, "counting", notes);
    os::Fd fd = try_event(event, place, leader_fd, notes);
    if (!fd) {
      const int error = errno;
      const bool lacking = is_missing(error) || error == EOPNOTSUPP ||
                           (error == EINVAL && event.attr.type == PERF_TYPE_HW_CACHE);
      if (!lacking || event.toggling.is_trigger()) throw explain_open_failure(event, place, error);
      event.supported = false;
      continue;
    }
    if (leader_fd < 0 || !event.is_member) leader_fd = fd.get();
    (event.tracepoint ? held : group).push_back(std::move(fd));
  }
  return held;
}

}  // namespace collect::event
