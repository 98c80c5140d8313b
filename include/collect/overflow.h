#pragma once

#include <collect/error.h>
#include <collect/ids.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

// An event that sends a signal each time it has counted a period, so that a program can watch
// itself.
namespace collect {

class OverflowEvent;

/// The details of one overflow signal.
struct Overflow {
  const OverflowEvent* event = nullptr;
  Cpu cpu = Cpu::any;
  /// The signal's code was POLL_HUP: this overflow used up what `refresh` allowed, and the kernel
  /// has disabled the event. It says nothing about the thread; for that, see `wait_for_exit`.
  bool budget_spent = false;
  /// `OpenOptions::context`.
  void* context = nullptr;
};

/// Who gets the signals.
struct SignalOwner {
  /// A process group is refused: the signal would end each member that has no handler.
  enum class Kind { process, thread, process_group };
  Kind kind = Kind::process;
  /// 0 is the caller's own.
  int id = 0;
};

/// How a descriptor is opened. Without a signal, handler or owner, no signal state is touched.
struct OpenOptions {
  /// For perf_event_open(2); by default PERF_FLAG_FD_CLOEXEC.
  std::optional<unsigned long> open_flags{};
  /// Added by F_SETFL. O_ASYNC follows from any of the options below.
  int fcntl_flags = 0;
  /// By default SIGIO. Real-time signals queue, where others merge while one is pending.
  std::optional<int> signal{};
  /// Runs as a signal handler, so it may do only what is async-signal-safe. With none, the
  /// signal's disposition is left to the caller.
  void (*handler)(const Overflow&) = nullptr;
  void* context = nullptr;
  /// By default the process.
  std::optional<SignalOwner> owner{};
};

struct OverflowOptions {
  /// One event, in perf's syntax. For a user who may not watch the kernel it counts user mode only,
  /// where context switches, for one, never happen; `:k` asks for an error instead.
  std::string event;
  /// A `period=` term in `event` overrides this.
  std::uint64_t period = 1;
  /// The thread to watch; 0 is the calling one. If unset, all that runs on `cpus`.
  std::optional<Tid> thread = Tid{0};
  /// Each CPU gets a descriptor. If this is empty, a single descriptor follows the thread.
  std::set<Cpu> cpus{};
  OpenOptions open{};
  /// These replace `open` on their CPUs.
  std::map<Cpu, OpenOptions> open_on_cpu{};
};

/// An event that signals its overflows. It starts disabled.
/// All calls but the constructor, the destructor and `wait_for_exit` are safe
/// in a signal handler as long as they succeed; a failure throws `Error`.
class OverflowEvent {
 public:
  /// Throws `UsageError` or `Error`, and then has changed nothing.
  explicit OverflowEvent(const OverflowOptions& options);
  OverflowEvent(const OverflowEvent&) = delete;
  OverflowEvent& operator=(const OverflowEvent&) = delete;
  /// Waits for a handler that is running, and no other call of it follows. The last event that
  /// handles a signal discards what is pending of it, and restores the earlier disposition.
  ~OverflowEvent();

  void enable() const;
  void disable() const;
  /// Enables the event for this many more overflows on each descriptor.
  void refresh(int overflows) const;
  void set_period(std::uint64_t period) const;

  /// The sum of the counts of all its descriptors.
  [[nodiscard]] std::uint64_t count() const;
  /// The descriptor for this CPU, or -1 if there is none.
  [[nodiscard]] int fd(Cpu cpu = Cpu::any) const;
  /// For callers with a handler of their own: nothing unless the signal came from this event.
  [[nodiscard]] std::optional<Overflow> decode(const siginfo_t& signal) const;

  /// A thread's exit sends no signal. This polls readable once the watched thread has exited.
  [[nodiscard]] int exit_fd() const;
  /// False if the time ran out first, as it always does for an event on whole CPUs.
  [[nodiscard]] bool wait_for_exit(std::chrono::milliseconds timeout) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace collect
