#include "os/poll_set.h"

#include <algorithm>
#include <climits>

namespace collect::os {
namespace {

constexpr std::uint64_t kSourceBit = 1ULL << 32;
constexpr std::size_t kFirstCapacity = 16;

/// Rounds up: a wait that returned early would be repeated at once, and so spin.
int milliseconds(Clock::duration timeout) {
  const auto count = std::chrono::ceil<std::chrono::milliseconds>(timeout).count();
  return static_cast<int>(std::clamp<decltype(+count)>(count, 0, INT_MAX));
}

}  // namespace

PollSet::PollSet()
    : epoll_(::epoll_create1(EPOLL_CLOEXEC)), events_(kFirstCapacity), ready_(kFirstCapacity) {
  if (!epoll_) throw_errno("cannot create an epoll set");
}

void PollSet::add(int fd, Role role) {
  // Always EPOLLIN: a perf fd that asked for hang-ups alone would clear its ring's wakeups.
  epoll_event event{};
  event.events = EPOLLIN;
  event.data.u64 = static_cast<std::uint64_t>(fd) | (role == Role::source ? kSourceBit : 0);
  if (::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) != 0) {
    throw_errno("cannot watch an event", errno == ENOSPC ? "raise fs.epoll.max_user_watches" : "");
  }
  if (role == Role::source) ++sources_;
  if (++size_ > events_.size()) {
    events_.resize(2 * size_);
    ready_.resize(2 * size_);
  }
}

void PollSet::remove(int fd, Role role) {
  if (::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd, nullptr) != 0) return;
  if (role == Role::source) --sources_;
  --size_;
}

std::span<const PollSet::Ready> PollSet::wait(Clock::duration timeout) {
  const int got = ::epoll_wait(epoll_.get(), events_.data(), static_cast<int>(events_.size()),
                               milliseconds(timeout));
  if (got < 0 && errno != EINTR) throw_errno("cannot wait for events");
  const auto count = static_cast<std::size_t>(std::max(got, 0));
  for (std::size_t i = 0; i < count; ++i) {
    const epoll_event& event = events_[i];
    const int fd = static_cast<int>(event.data.u64 & ~kSourceBit);
    const bool hung_up = (event.data.u64 & kSourceBit) && (event.events & (EPOLLHUP | EPOLLERR));
    if (hung_up) remove(fd, Role::source);
    ready_[i] = {fd, hung_up};
  }
  return {ready_.data(), count};
}

bool poll(std::span<pollfd> fds, Clock::duration timeout) {
  for (pollfd& fd : fds) fd.revents = 0;
  return ::poll(fds.data(), fds.size(), milliseconds(timeout)) > 0;
}

}  // namespace collect::os
