#include "event/configure.h"

#include <collect/error.h>

#include <algorithm>
#include <bit>

#include "event/registers.h"
#include "format/record.h"

namespace collect::event {
namespace {

using Mode = CallGraph::Mode;

void set_rate(Event& event, const Sampling& sampling) {
  perf_event_attr& attr = event.attr;
  const bool trigger = event.toggling.is_trigger();
  const bool own = event.overrides.period || event.overrides.frequency_hz || trigger;
  const auto period = own ? event.overrides.period : sampling.period;
  const auto frequency = own ? event.overrides.frequency_hz : sampling.frequency_hz;
  const bool every_hit = trigger || event.tracepoint || attr.type == PERF_TYPE_BREAKPOINT;
  attr.freq = !period && (frequency || !every_hit);
  attr.sample_period = attr.freq ? frequency.value_or(kDefaultFrequencyHz) : period.value_or(1);
  // With this bit the kernel samples every hit of a tracepoint, whatever its period.
  const bool usual = attr.freq || (event.tracepoint && attr.sample_period == 1);
  const bool wanted = sampling.with_period.value_or(usual) || event.use != Event::Use::recording;
  if (wanted && (!trigger || attr.sample_period == 1)) attr.sample_type |= PERF_SAMPLE_PERIOD;
}

void set_call_graph(Event& event, const Sampling& sampling, const KernelSupport& support) {
  perf_event_attr& attr = event.attr;
  const CallGraph& wanted = sampling.call_graph;
  const bool implied = event.overrides.max_frames && wanted.mode == Mode::none;
  const Mode mode =
      event.overrides.call_graph.value_or(implied ? Mode::frame_pointer : wanted.mode);
  if (mode == Mode::none) return;
  attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
  attr.sample_max_stack = event.overrides.max_frames.value_or(wanted.max_frames);
  if (sampling.user_frames_only) attr.exclude_callchain_kernel = 1;
  if (sampling.kernel_frames_only) {
    if (mode != Mode::frame_pointer) {
      throw UsageError("`Sampling::kernel_frames_only` leaves out all that DWARF or LBR would add",
                       "use `CallGraph::Mode::frame_pointer`");
    }
    attr.exclude_callchain_user = 1;
    return;
  }
  if (mode == Mode::frame_pointer && support.link_register != 0) {
    // A leaf function makes no frame, so its caller is missing from the kernel's chain.
    attr.sample_type |= PERF_SAMPLE_REGS_USER;
    attr.sample_regs_user = support.link_register;
  } else if (mode == Mode::dwarf) {
    if (kGeneralRegisters == 0) {
      throw UsageError("DWARF call graphs are not supported on this architecture",
                       "use `CallGraph::Mode::frame_pointer`");
    }
    attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
    attr.sample_regs_user = kGeneralRegisters;
    attr.sample_stack_user = event.overrides.stack_bytes.value_or(wanted.stack_bytes);
    attr.exclude_callchain_user = 1;
  } else if (mode == Mode::lbr) {
    if (attr.branch_sample_type != 0) {
      throw UsageError("LBR call graphs and branch sampling need the same hardware", "choose one");
    }
    attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
                              PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_NO_FLAGS;
    if (support.branch_index) attr.branch_sample_type |= PERF_SAMPLE_BRANCH_HW_INDEX;
  }
}

void set_modes(perf_event_attr& attr, bool user_only, bool kernel_only) {
  if (!user_only && !kernel_only) return;
  attr.exclude_kernel = user_only;
  attr.exclude_user = kernel_only;
}

/// After the call graph, whose registers it adds to.
void set_extra_parts(perf_event_attr& attr, const Sampling& sampling) {
  attr.sample_regs_intr = sampling.interrupt_registers;
  attr.sample_regs_user |= sampling.user_registers;
  if (sampling.interrupt_registers != 0) attr.sample_type |= PERF_SAMPLE_REGS_INTR;
  if (sampling.user_registers != 0) attr.sample_type |= PERF_SAMPLE_REGS_USER;
  if (sampling.with_physical_address) attr.sample_type |= PERF_SAMPLE_PHYS_ADDR;
  if (sampling.with_data_page_size) attr.sample_type |= PERF_SAMPLE_DATA_PAGE_SIZE;
  if (sampling.with_code_page_size) attr.sample_type |= PERF_SAMPLE_CODE_PAGE_SIZE;
  if (sampling.with_transaction) attr.sample_type |= PERF_SAMPLE_TRANSACTION;
}

void set_counts(perf_event_attr& attr, const Sampling& sampling) {
  if (sampling.thread_counts || sampling.with_running_time) {
    attr.read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  }
  if (!sampling.no_samples) return;
  attr.sample_period = attr.freq = 0;
  attr.precise_ip = 0;
}

void set_contents(Event& event, const Sampling& sampling, const KernelSupport& support) {
  perf_event_attr& attr = event.attr;
  if (event.use == Event::Use::group_count) attr.sample_period = 0;
  if (event.use == Event::Use::group_count || event.use == Event::Use::group_reads) {
    attr.sample_type |= PERF_SAMPLE_READ;
    attr.read_format |= PERF_FORMAT_GROUP;
  }
  if (event.use != Event::Use::recording) return;
  attr.branch_sample_type = event.overrides.branch_filter.value_or(sampling.branch_filter);
  set_call_graph(event, sampling, support);
  if (attr.branch_sample_type != 0) attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
  if (event.tracepoint || sampling.with_raw) attr.sample_type |= PERF_SAMPLE_RAW;
  if (sampling.with_data_address) attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
  if (sampling.with_weight) attr.sample_type |= PERF_SAMPLE_WEIGHT;
  if (sampling.all_cgroups) attr.sample_type |= PERF_SAMPLE_CGROUP;
  set_extra_parts(attr, sampling);
  set_counts(attr, sampling);
  set_modes(attr, sampling.user_only, sampling.kernel_only);
}

/// With `:S`, one event takes the samples, and each of them carries the whole group's counts.
void set_group_reads(std::span<Event> group) {
  if (!group[0].overrides.reads_counts) return;
  // That is the leader, unless the leader is `slots`, which may not sample beside topdown metrics.
  const auto is = [](Hardware::Topdown kind) {
    return [kind](const Event& event) { return topdown_of(event) == kind; };
  };
  auto sampler = std::find_if(group.begin(), group.end(), is(Hardware::Topdown::none));
  if (sampler == group.end() ||
      std::none_of(group.begin(), group.end(), is(Hardware::Topdown::metric))) {
    sampler = group.begin();
  }
  const std::uint64_t sample_type = PERF_SAMPLE_READ | sampler->attr.sample_type;
  for (Event& event : group) {
    event.attr.sample_type = sample_type;
    if (group.size() > 1) event.attr.read_format |= PERF_FORMAT_GROUP;
    event.attr.inherit = 0;
    if (&event != &*sampler) event.attr.sample_period = event.attr.freq = 0;
  }
}

Event process_event(const Events& events, const Sampling& sampling, const KernelSupport& support) {
  Event event{"dummy:u", dummy_attr(), Event::Role::process_records};
  perf_event_attr& attr = event.attr;
  attr.sample_period = 1;
  attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
  attr.build_id = support.build_ids;
  attr.ksymbol = sampling.bpf_symbols && support.kernel_symbols;
  attr.namespaces = sampling.namespaces;
  attr.cgroup = sampling.all_cgroups;
  attr.context_switch = sampling.context_switches;
  attr.mmap_data = std::any_of(events.begin(), events.end(), [](const Event& other) {
    return (other.attr.sample_type & PERF_SAMPLE_ADDR) != 0;
  });
  // The enabled time stops when the event's CPU goes offline. The kernel gives no other sign.
  attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
  return event;
}

void set_attachment(Event& event, const AttachMode& attachment, bool stays_off_at_exec) {
  perf_event_attr& attr = event.attr;
  attr.size = sizeof attr;
  attr.disabled = !event.is_member;
  attr.enable_on_exec = attachment.awaits_exec && !stays_off_at_exec;
  attr.inherit = attachment.inherit && event.overrides.inherit.value_or(true);
  if (event.reach != Event::Reach::target) attr.enable_on_exec = attr.inherit = 0;
}

}  // namespace

perf_event_attr dummy_attr() {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_DUMMY;
  attr.disabled = attr.exclude_kernel = attr.exclude_hv = 1;
  return attr;
}

void configure(Events& events, const Sampling& sampling, const AttachMode& attachment,
               const KernelSupport& support) {
  // samply cannot read a context switch record that lacks its CPU.
  bool with_cpu =
      attachment.cpu_wide || sampling.with_cpu || sampling.with_raw || sampling.context_switches;
  Sampling every_hit;
  every_hit.period = 1;
  every_hit.with_period = false;
  every_hit.user_frames_only = sampling.user_frames_only;
  every_hit.kernel_frames_only = sampling.kernel_frames_only;
  std::size_t recorded = 0;
  for (Event& event : events) {
    if (event.role == Event::Role::snapshot_trigger) {
      event.attr.sample_period = event.overrides.period.value_or(1);
      event.attr.wakeup_events = event.span ? 0 : 1;
      continue;
    }
    ++recorded;
    set_rate(event, event.ignores_sampling ? every_hit : sampling);
    set_contents(event, event.ignores_sampling ? every_hit : sampling, support);
    event.attr.write_backward = attachment.overwrite;
    with_cpu = with_cpu || event.tracepoint;
  }
  Event tracking = process_event(events, sampling, support);
  if (attachment.overwrite && tracking.attr.context_switch) {
    // Switches belong with the samples that a dump keeps, so an event of that ring must carry them.
    tracking.attr.context_switch = 0;
    const auto end = events.begin() + static_cast<std::ptrdiff_t>(recorded);
    auto carrier = std::find_if(events.begin(), end, [](const Event& e) { return !e.cpus; });
    if (carrier == end) {
      // Each event is limited to one kind of core, or to one CPU of each package.
      carrier = events.insert(end, Event{"switches", dummy_attr()});
      carrier->attr.sample_period = 1;
      carrier->attr.write_backward = 1;
      ++recorded;
    }
    carrier->attr.context_switch = 1;
  }
  events.insert(events.begin() + static_cast<std::ptrdiff_t>(recorded), std::move(tracking));

  for (Event& event : events) {
    perf_event_attr& attr = event.attr;
    set_attachment(event, attachment, event.is_member || (attachment.paused && event.pauses()));
    attr.sample_id_all = 1;
    attr.sample_type |= format::Layout::kAlwaysSampled;
    if (with_cpu) attr.sample_type |= PERF_SAMPLE_CPU;
    attr.read_format |= PERF_FORMAT_ID | (support.lost_counts ? format::kReadFormatLost : 0);
    attr.use_clockid = sampling.clock.has_value();
    attr.clockid = sampling.clock.value_or(0);
  }
  for (std::size_t leader = 0; leader < events.size(); leader = group_end(events, leader)) {
    set_group_reads(std::span(events).subspan(leader, group_end(events, leader) - leader));
  }
}

void configure_counting(Events& events, bool user_only, bool kernel_only,
                        const AttachMode& attachment) {
  for (Event& event : events) {
    perf_event_attr& attr = event.attr;
    // Members get enable_on_exec too: one becomes the leader if those before it are unsupported.
    set_attachment(event, attachment, attachment.paused);
    set_modes(attr, user_only, kernel_only);
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    if (attr.type == PERF_TYPE_SOFTWARE && attr.config <= PERF_COUNT_SW_TASK_CLOCK) {
      event.unit = "msec";
      event.unit_size = 1e-6;
    }
  }
}

std::uint64_t scaled_count(std::uint64_t value, std::uint64_t enabled_ns,
                           std::uint64_t running_ns) {
  if (running_ns == 0 || running_ns >= enabled_ns) return value;
  return static_cast<std::uint64_t>(static_cast<long double>(value) * enabled_ns / running_ns);
}

std::uint64_t expected_bytes_per_second(const Events& events) {
  // What one busy CPU can produce: hardware events, clock nanoseconds, or kernel hits.
  constexpr std::uint64_t kCyclesPerSecond = 3'000'000'000;
  constexpr std::uint64_t kHitsPerSecond = 2'000'000;
  std::uint64_t total = 0;
  for (const Event& event : events) {
    const perf_event_attr& attr = event.attr;
    if (attr.context_switch) total += kHitsPerSecond / 4 * 48;
    if (event.role != Event::Role::samples || attr.sample_period == 0) continue;
    if (event.reach == Event::Reach::none) continue;
    const std::uint64_t rate =
        attr.freq ? attr.sample_freq
                  : (counts_hits(event) ? kHitsPerSecond : kCyclesPerSecond) / attr.sample_period;
    std::uint64_t bytes = 8U * (1U + static_cast<unsigned>(std::popcount(attr.sample_type)));
    bytes += 8U * static_cast<unsigned>(std::popcount(attr.sample_regs_intr) +
                                        std::popcount(attr.sample_regs_user));
    if (attr.sample_type & PERF_SAMPLE_RAW) bytes += 48;
    if (attr.sample_type & PERF_SAMPLE_CALLCHAIN) bytes += 256;
    if (attr.sample_type & PERF_SAMPLE_BRANCH_STACK) bytes += 768;
    total += std::min(rate, kHitsPerSecond) * (bytes + attr.sample_stack_user);
  }
  return total;
}

}  // namespace collect::event
