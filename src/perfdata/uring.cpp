#include "perfdata/uring.h"

#include <liburing.h>

#include <array>
#include <cerrno>

namespace collect::perfdata {

std::unique_ptr<Uring> Uring::create() {
  auto ring = std::make_unique<io_uring>();
  if (const int error = ::io_uring_queue_init(2, ring.get(), 0); error < 0) {
    errno = -error;
    return nullptr;
  }
  io_uring* const raw = ring.get();
  auto uring = std::make_unique<Uring>(std::move(ring));
  // A seccomp filter may allow the set-up and deny the rest.
  ::io_uring_prep_nop(::io_uring_get_sqe(raw));
  if (const int submitted = ::io_uring_submit(raw); submitted != 1 || uring->result(true) != 0) {
    uring.reset();
    errno = submitted < 0 ? -submitted : EIO;
    return nullptr;
  }
  std::array<cpu_set_t, 8> cpus{};
  if (::sched_getaffinity(0, sizeof cpus, cpus.data()) == 0) {
    ::io_uring_register_iowq_aff(raw, sizeof cpus, cpus.data());
  }
  return uring;
}

Uring::Uring(std::unique_ptr<io_uring> ring) : ring_(std::move(ring)) {}

Uring::~Uring() { ::io_uring_queue_exit(ring_.get()); }

bool Uring::register_buffer(std::span<std::byte> buffer) {
  const iovec region{buffer.data(), buffer.size()};
  registered_ = ::io_uring_register_buffers(ring_.get(), &region, 1) == 0;
  return registered_;
}

int Uring::start_write(int fd, format::Bytes bytes, std::uint64_t offset) {
  io_uring_sqe* entry = ::io_uring_get_sqe(ring_.get());
  const auto length = static_cast<unsigned>(bytes.size());
  if (registered_) {
    ::io_uring_prep_write_fixed(entry, fd, bytes.data(), length, offset, 0);
  } else {
    ::io_uring_prep_write(entry, fd, bytes.data(), length, offset);
  }
  int submitted = 0;
  do {
    submitted = ::io_uring_submit(ring_.get());
  } while (submitted == -EINTR);
  return submitted == 1 ? 0 : submitted < 0 ? -submitted : EIO;
}

std::optional<int> Uring::result(bool wait) {
  io_uring_cqe* completion = nullptr;
  int status = 0;
  do {
    status = wait ? ::io_uring_wait_cqe(ring_.get(), &completion)
                  : ::io_uring_peek_cqe(ring_.get(), &completion);
  } while (status == -EINTR);
  if (status == -EAGAIN && !wait) return std::nullopt;
  if (status < 0) return status;
  const int outcome = completion->res;
  ::io_uring_cqe_seen(ring_.get(), completion);
  return outcome;
}

}  // namespace collect::perfdata
