#include "bpf/tracepoints.h"

#include <array>

#include "bpf/stage.h"
#include "syscalls/table.h"

namespace collect::bpf {
namespace {

constexpr FieldSource word(std::string_view name, std::size_t index, std::size_t count = 1) {
  return {name, 8 * index, 8 * count};
}
constexpr FieldSource low_half(std::string_view name, std::size_t index) {
  return {name, 8 * index, 4};
}
constexpr FieldSource high_half(std::string_view name, std::size_t index) {
  return {name, 8 * index + 4, 4};
}

constexpr std::array kSysEnter = {word("id", kSyscallNumberWord),
                                  low_half("__syscall_nr", kSyscallNumberWord),
                                  word("args", kFirstArgumentWord, 6)};
constexpr std::array kSysExit = {word("id", kSyscallNumberWord),
                                 low_half("__syscall_nr", kSyscallNumberWord), word("ret", 2)};
constexpr std::array kSwitch = {word("prev_comm", 0, 2),  word("next_comm", 2, 2),
                                low_half("prev_pid", 4),  high_half("next_pid", 4),
                                low_half("prev_prio", 5), high_half("next_prio", 5),
                                word("prev_state", 6)};
constexpr std::array kWakeup = {word("comm", 0, 2), low_half("pid", 2), high_half("prio", 2),
                                low_half("target_cpu", 3)};
constexpr std::array kMigrate = {word("comm", 0, 2), low_half("pid", 2), high_half("prio", 2),
                                 low_half("orig_cpu", 3), high_half("dest_cpu", 3)};
constexpr std::array kRuntime = {word("comm", 0, 2), low_half("pid", 2), word("runtime", 3),
                                 word("vruntime", 4)};
constexpr std::array kIrqEntry = {low_half("irq", 0), word("name", 1, kMaxWords - 1)};
constexpr std::array kIrqExit = {low_half("irq", 0), high_half("ret", 0)};
constexpr std::array kSoftirq = {low_half("vec", 0)};
constexpr std::array kVector = {low_half("vector", 0)};

/// Row N belongs to PROGRAM(N, ...) in programs/tracepoints.bpf.c.
constexpr auto kPrograms = std::to_array<TracepointProgram>({
    {"raw_syscalls", "sys_enter", kSysEnter},
    {"raw_syscalls", "sys_exit", kSysExit},
    {"sched", "sched_switch", kSwitch},
    {"sched", "sched_waking", kWakeup},
    {"sched", "sched_wakeup", kWakeup},
    {"sched", "sched_wakeup_new", kWakeup},
    {"sched", "sched_migrate_task", kMigrate},
    {"sched", "sched_stat_runtime", kRuntime, "runtime"},
    {"irq", "irq_handler_entry", kIrqEntry},
    {"irq", "irq_handler_exit", kIrqExit},
    {"irq", "softirq_entry", kSoftirq},
    {"irq", "softirq_exit", kSoftirq},
    {"irq", "softirq_raise", kSoftirq},
    {"irq_vectors", "local_timer_entry", kVector},
    {"irq_vectors", "local_timer_exit", kVector},
    {"irq_vectors", "reschedule_entry", kVector},
    {"irq_vectors", "reschedule_exit", kVector},
    {"irq_vectors", "call_function_entry", kVector},
    {"irq_vectors", "call_function_exit", kVector},
    {"irq_vectors", "call_function_single_entry", kVector},
    {"irq_vectors", "call_function_single_exit", kVector},
});
static_assert(kPrograms.size() <= kMaxPrograms);

constexpr std::string_view kEnterPrefix = "sys_enter_";
constexpr std::string_view kExitPrefix = "sys_exit_";

static_assert(syscalls::Table::kNumbers == kSyscallSlots);

}  // namespace

std::span<const TracepointProgram> tracepoint_programs() { return kPrograms; }

std::optional<std::size_t> find_program(const event::Tracepoint& tracepoint) {
  if (tracepoint.system == "syscalls") {
    return tracepoint.name.starts_with(kEnterPrefix) ? kSysEnterProgram : kSysExitProgram;
  }
  for (std::size_t number = 0; number < kPrograms.size(); ++number) {
    const TracepointProgram& program = kPrograms.at(number);
    if (program.system == tracepoint.system && program.name == tracepoint.name) return number;
  }
  return std::nullopt;
}

std::optional<std::size_t> syscall_number(const event::Tracepoint& tracepoint) {
  std::string_view name = tracepoint.name;
  name.remove_prefix(name.starts_with(kEnterPrefix) ? kEnterPrefix.size() : kExitPrefix.size());
  return syscalls::number_of_tracepoint(name);
}

}  // namespace collect::bpf
