#include "capture/ring.h"

#include <sys/ioctl.h>

#include "event/configure.h"

namespace collect::capture {

std::shared_ptr<Ring> Ring::map(event::Place place, const Shape& shape) {
  perf_event_attr attr = shape.owner.value_or(event::dummy_attr());
  attr.watermark = 1;
  attr.wakeup_watermark = static_cast<std::uint32_t>(shape.watermark_bytes);
  attr.write_backward = shape.backward;
  attr.use_clockid = shape.clock.has_value();
  attr.clockid = shape.clock.value_or(0);
  os::Fd owner = event::open_attr(attr, place);
  if (!owner) return nullptr;
  // The kernel respects the tail only in a writable mapping.
  auto mapping = os::Mapping::shared(owner.get(), os::page_size() + shape.bytes, !shape.backward);
  if (!mapping) return nullptr;
  return std::make_shared<Ring>(place.cpu, shape.backward, std::move(owner), std::move(mapping));
}

Ring::Ring(Cpu cpu, bool backward, os::Fd owner, os::Mapping mapping)
    : cpu_(cpu), backward_(backward), owner_(std::move(owner)), mapping_(std::move(mapping)) {}

void Ring::redirect(int event_fd) const {
  if (::ioctl(event_fd, PERF_EVENT_IOC_SET_OUTPUT, fd()) != 0) {
    os::throw_errno("cannot connect an event to its ring");
  }
}

format::Buffer Ring::take_snapshot() {
  if (::ioctl(fd(), PERF_EVENT_IOC_PAUSE_OUTPUT, 1) != 0) os::throw_errno("cannot pause a ring");
  format::Buffer records = view().newest_records(snapshot_head_);
  if (::ioctl(fd(), PERF_EVENT_IOC_PAUSE_OUTPUT, 0) != 0) os::throw_errno("cannot resume a ring");
  return records;
}

format::Buffer Ring::peek() const {
  std::uint64_t since = snapshot_head_;
  return view().newest_records(since);
}

RingView Ring::view() const {
  const auto bytes = mapping_.bytes();
  return {*reinterpret_cast<perf_event_mmap_page*>(bytes.data()), bytes.subspan(os::page_size())};
}

}  // namespace collect::capture
