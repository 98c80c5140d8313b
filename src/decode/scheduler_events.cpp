#include "decode/scheduler_events.h"

#include <algorithm>
#include <array>
#include <bit>

#include "decode/payloads.h"

namespace collect::decode {
namespace {

using SchedulerType = SchedulerPayload::Type;

SchedulerType scheduler_type_of(const TracepointFormat& format) {
  constexpr std::array<std::pair<std::string_view, SchedulerType>, 6> kFirstLines = {{
      {"name: sched_switch\n", SchedulerType::sched_switch},
      {"name: sched_waking\n", SchedulerType::waking},
      {"name: sched_wakeup\n", SchedulerType::wakeup},
      {"name: sched_wakeup_new\n", SchedulerType::wakeup_new},
      {"name: sched_migrate_task\n", SchedulerType::migrate_task},
      {"name: sched_stat_runtime\n", SchedulerType::stat_runtime},
  }};
  for (const auto& [line, type] : kFirstLines) {
    if (format.system == "sched" && format.layout_text.starts_with(line)) return type;
  }
  return SchedulerType::other;
}

SchedulerPayload::Layout scheduler_layout_of(const TracepointFormat& format) {
  constexpr std::uint32_t kCommonBytes = 8;
  SchedulerPayload::Layout layout{scheduler_type_of(format), kCommonBytes};
  // 0 if the format has no such field of at least that size.
  const auto optional = [&](std::string_view name, std::uint32_t size) -> std::uint32_t {
    const TracepointField* field = format.find(name);
    if (field == nullptr || field->size < size || field->offset > UINT16_MAX) return 0;
    layout.bytes = std::max(layout.bytes, field->offset + size);
    return field->offset;
  };
  const auto needed = [&](std::string_view name, std::uint32_t size) {
    const std::uint32_t offset = optional(name, size);
    if (offset == 0) layout.type = SchedulerType::other;
    return offset;
  };
  const bool is_switch = layout.type == SchedulerType::sched_switch;
  layout.pid = needed(is_switch ? "prev_pid" : "pid", sizeof(Tid));
  layout.comm = optional(is_switch ? "prev_comm" : "comm", SchedulerPayload::kCommBytes);
  layout.prio = optional(is_switch ? "next_prio" : "prio", sizeof(int));
  layout.dest_cpu = optional("target_cpu", sizeof(Cpu));
  if (is_switch) {
    layout.next_pid = needed("next_pid", sizeof(Tid));
    layout.next_comm = optional("next_comm", SchedulerPayload::kCommBytes);
    layout.value = needed("prev_state", sizeof(std::uint32_t));
  } else if (layout.type == SchedulerType::migrate_task) {
    layout.value = needed("orig_cpu", sizeof(Cpu));
    layout.dest_cpu = needed("dest_cpu", sizeof(Cpu));
  } else if (layout.type == SchedulerType::stat_runtime) {
    layout.value = needed("runtime", sizeof(std::uint64_t));
  }
  return layout;
}

}  // namespace

SchedulerPayload::Context SchedulerPayload::context() const {
  // TRACE_FLAG_HARDIRQ with TRACE_FLAG_NMI, and TRACE_FLAG_SOFTIRQ.
  constexpr unsigned kHard = 0x08 | 0x40;
  constexpr unsigned kSoft = 0x10;
  const unsigned flags = common_flags();
  if ((flags & kHard) != 0) return Context::hard_interrupt;
  return (flags & kSoft) != 0 ? Context::soft_interrupt : Context::task;
}

char SchedulerPayload::state() const {
  // One bit for each letter. The bit above them marks a preemption.
  constexpr std::string_view kLetters = "SDTtXZPIR";
  const unsigned bits = state_bits() | 1U << (kLetters.size() - 1);
  return kLetters[static_cast<std::size_t>(std::countr_zero(bits))];
}

SchedulerEvents::SchedulerEvents(const format::Metadata& metadata)
    : layouts_(metadata.events.size()) {
  if (!metadata.tracing) return;
  const Payloads payloads(*metadata.tracing);
  for (std::size_t event = 0; event < layouts_.size(); ++event) {
    const perf_event_attr& attr = metadata.events[event].attr;
    if (attr.type != PERF_TYPE_TRACEPOINT || (attr.sample_type & PERF_SAMPLE_RAW) == 0) continue;
    const TracepointFormat* format = payloads.format_of(attr.config);
    if (format == nullptr) continue;
    const SchedulerPayload::Layout layout = scheduler_layout_of(*format);
    // A second event on the same tracepoint would tell everything twice.
    if (!has(layout.type)) layouts_[event] = layout;
  }
}

bool SchedulerEvents::has(SchedulerPayload::Type type) const {
  return std::ranges::count(layouts_, type, &SchedulerPayload::Layout::type) != 0;
}

}  // namespace collect::decode
