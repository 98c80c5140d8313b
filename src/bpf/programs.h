#pragma once

#include <collect/error.h>

#include <memory>
#include <span>

#include "bpf/plan.h"
#include "bpf/stage.h"
#include "bpf/wait_programs.h"

namespace collect::bpf {

/// A run's BPF programs and maps, loaded into the kernel. Nothing is pinned, so all of it goes with
/// the descriptors, also at a SIGKILL. The control thread makes the calls; readers use the stages.
class Programs {
 public:
  Programs() = default;
  Programs(const Programs&) = delete;
  Programs& operator=(const Programs&) = delete;
  virtual ~Programs() = default;

  /// By CPU number. Each starts disabled.
  [[nodiscard]] virtual std::span<Stage> stages() const = 0;
  /// By pid, the `kTarget*` bits. It has room for them only with `Settings::has_task_targets`.
  [[nodiscard]] virtual std::span<std::uint8_t> targets() const = 0;
  /// Makes a bpf-output event the way to this CPU's ring.
  virtual void set_output(Cpu cpu, int event_fd) = 0;
  /// The same for the event syscall-data, with `Settings::calls`.
  virtual void set_call_data_output(Cpu cpu, int event_fd) = 0;
  virtual void add_own_thread(Tid thread) = 0;
  /// Null unless `Settings::waits` wants them.
  [[nodiscard]] virtual WaitPrograms* waits() const = 0;

  /// How often the kernel skipped a program because it was already running on that CPU.
  [[nodiscard]] virtual std::uint64_t recursion_misses(std::size_t program) const = 0;
};

/// Loads and attaches the programs that `plan` needs, and fills in its addresses. It completes
/// `settings` with what it learns from the kernel's BTF. Throws an Error whose message is a phrase
/// that can follow "because".
std::unique_ptr<Programs> load_programs(Plan& plan, Settings settings);

}  // namespace collect::bpf
