#include "os/signal_route.h"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <mutex>
#include <thread>

#include "os/fd.h"

namespace collect::os {

/// Slots are reused but never freed, since a handler may be walking the list at any moment.
struct SignalRoute::Slot {
  /// Written last when a slot is taken, and first when it is given up.
  std::atomic<int> fd = -1;
  std::atomic<int> visitors = 0;
  Receiver receiver = nullptr;
  const void* context = nullptr;
  Slot* next = nullptr;
};

namespace {

using Slot = SignalRoute::Slot;

/// Dispositions belong to the process, and a handler is given no pointer; so this one table must.
struct Routes {
  struct Signal {
    unsigned routes = 0;
    struct sigaction earlier {};
  };

  /// For all but the handler, which takes no lock.
  std::mutex mutex;
  std::atomic<Slot*> first = nullptr;
  std::array<Signal, NSIG> signals{};
};

Routes& routes() {
  static constinit Routes table;
  return table;
}

void pass_to_earlier(int number, siginfo_t* signal, void* context) {
  const struct sigaction& earlier = routes().signals[static_cast<std::size_t>(number)].earlier;
  if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) return;
  if (earlier.sa_flags & SA_SIGINFO) return earlier.sa_sigaction(number, signal, context);
  earlier.sa_handler(number);
}

void on_signal(int number, siginfo_t* signal, void* context) {
  if (!is_from_descriptor(*signal)) return pass_to_earlier(number, signal, context);
  const int error = errno;
  for (Slot* slot = routes().first; slot != nullptr; slot = slot->next) {
    if (slot->fd != signal->si_fd) continue;
    ++slot->visitors;
    // Again: from here on its owner waits for us, but it may just have left.
    if (slot->fd == signal->si_fd) slot->receiver(slot->context, *signal);
    --slot->visitors;
  }
  errno = error;
}

Slot& free_slot(Routes& table) {
  for (Slot* slot = table.first; slot != nullptr; slot = slot->next) {
    if (slot->fd < 0) return *slot;
  }
  table.first = new Slot{.next = table.first};
  return *table.first;
}

}  // namespace

SignalRoute::SignalRoute(int signal, int fd, Receiver receiver, const void* context)
    : signal_(signal) {
  Routes& table = routes();
  const std::scoped_lock lock(table.mutex);
  slot_ = &free_slot(table);
  Routes::Signal& shared = table.signals.at(static_cast<std::size_t>(signal));
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  if (shared.routes == 0 && ::sigaction(signal, &action, &shared.earlier) != 0) {
    throw_errno(fmt::format("cannot handle signal {}", signal));
  }
  ++shared.routes;
  slot_->receiver = receiver;
  slot_->context = context;
  slot_->fd = fd;
}

SignalRoute::~SignalRoute() {
  Routes& table = routes();
  const std::scoped_lock lock(table.mutex);
  slot_->fd = -1;
  while (slot_->visitors != 0) std::this_thread::yield();
  Routes::Signal& shared = table.signals[static_cast<std::size_t>(signal_)];
  if (--shared.routes != 0) return;
  // Ignoring a signal discards it wherever it is pending, also in threads that have it blocked.
  struct sigaction ignore {};
  ignore.sa_handler = SIG_IGN;
  ::sigaction(signal_, &ignore, nullptr);
  ::sigaction(signal_, &shared.earlier, nullptr);
}

}  // namespace collect::os
