#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "format/metadata.h"

namespace collect::decode {

/// The payload of one of the scheduler's tracepoints. Its numbers are those of the kernel's first
/// PID namespace, and every CPU's idle task is thread 0.
class SchedulerPayload {
 public:
  enum class Type { other, sched_switch, waking, wakeup, wakeup_new, migrate_task, stat_runtime };
  enum class Context { task, hard_interrupt, soft_interrupt };

  /// Where an event's fields are.
  struct Layout {
    Type type = Type::other;
    /// The least size of a payload that has them all.
    std::uint32_t bytes = 0;
    std::uint32_t pid = 0;
    /// 0 if the name is not an array in the payload.
    std::uint32_t comm = 0;
    std::uint32_t next_pid = 0;
    std::uint32_t next_comm = 0;
    /// Of `prev_state`, `orig_cpu` or `runtime`.
    std::uint32_t value = 0;
    /// Of `dest_cpu` or `target_cpu`, and of `prio` or `next_prio`; 0 if there is none.
    std::uint32_t dest_cpu = 0;
    std::uint32_t prio = 0;
  };
  static constexpr std::size_t kCommBytes = 16;
  /// The kernel's number for nice 0.
  static constexpr int kUsualPrio = 120;

  SchedulerPayload(const Layout& layout, format::Bytes raw) : layout_(layout), raw_(raw) {}

  /// `other` for a payload that is too short. The functions below need one of the other types.
  [[nodiscard]] Type type() const {
    return raw_.size() >= layout_.bytes ? layout_.type : Type::other;
  }
  /// The thread that was on the CPU. In an interrupt it has nothing to do with the event.
  [[nodiscard]] Tid current() const { return field<Tid>(kCommonPidOffset); }
  [[nodiscard]] Context context() const;
  /// The thread that leaves the CPU, is woken, is moved or has run.
  [[nodiscard]] Tid tid() const { return field<Tid>(layout_.pid); }
  /// A name is `kCommBytes` long and padded with NULs, or empty if the payload has none.
  [[nodiscard]] std::string_view comm() const { return name_at(layout_.comm); }

  [[nodiscard]] Tid next_tid() const { return field<Tid>(layout_.next_pid); }
  [[nodiscard]] std::string_view next_comm() const { return name_at(layout_.next_comm); }
  /// The letter that /proc gives for `prev_state`: 'R' after a preemption, 'X' or 'Z' at an exit.
  [[nodiscard]] char state() const;
  [[nodiscard]] std::uint32_t state_bits() const { return field<std::uint32_t>(layout_.value); }
  /// Of the thread that arrives or is woken.
  [[nodiscard]] int prio() const {
    return layout_.prio != 0 ? field<int>(layout_.prio) : kUsualPrio;
  }
  /// Of a wake-up. At `sched_waking` it is still the CPU where the thread ran last.
  [[nodiscard]] Cpu target_cpu() const { return layout_.dest_cpu != 0 ? dest_cpu() : Cpu{0}; }
  [[nodiscard]] std::uint8_t common_flags() const {
    return field<std::uint8_t>(kCommonFlagsOffset);
  }

  [[nodiscard]] Cpu orig_cpu() const { return field<Cpu>(layout_.value); }
  [[nodiscard]] Cpu dest_cpu() const { return field<Cpu>(layout_.dest_cpu); }
  [[nodiscard]] std::uint64_t runtime_ns() const { return field<std::uint64_t>(layout_.value); }

 private:
  /// Every tracepoint starts with the same fields.
  static constexpr std::uint32_t kCommonFlagsOffset = 2;
  static constexpr std::uint32_t kCommonPidOffset = 4;

  template <class T>
  [[nodiscard]] T field(std::uint32_t offset) const {
    return format::load<T>(raw_.data() + offset);
  }
  [[nodiscard]] std::string_view name_at(std::uint32_t offset) const {
    return {reinterpret_cast<const char*>(raw_.data() + offset), offset == 0 ? 0 : kCommBytes};
  }

  const Layout& layout_;
  format::Bytes raw_;
};

/// Finds the scheduler's tracepoints among a recording's events. Unlike `Payloads`, it reads their
/// fields without allocating, since a recording may hold many millions.
class SchedulerEvents {
 public:
  SchedulerEvents() = default;
  explicit SchedulerEvents(const format::Metadata& metadata);

  [[nodiscard]] SchedulerPayload::Type type_of(std::size_t event) const {
    return layouts_[event].type;
  }
  [[nodiscard]] bool has(SchedulerPayload::Type type) const;
  [[nodiscard]] SchedulerPayload read(std::size_t event, format::Bytes raw) const {
    return {layouts_[event], raw};
  }

 private:
  std::vector<SchedulerPayload::Layout> layouts_;
};

}  // namespace collect::decode
