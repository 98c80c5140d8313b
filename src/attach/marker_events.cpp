#include "attach/marker_events.h"

#include <cerrno>
#include <span>

#include "event/configure.h"
#include "os/units.h"

namespace collect::attach {
namespace {

struct MarkerRecord {
  perf_event_header header;
  Pid pid;
  Tid tid;
  std::uint64_t id;
};

}  // namespace

std::optional<MarkerEvents> MarkerEvents::map_rings(const os::CpuSet& cpus) {
  // Room for the context switches of about 5 ms on the busiest CPU.
  constexpr std::size_t kRingBytes = 256 * kKiB;
  for (std::size_t bytes = kRingBytes; bytes >= os::page_size(); bytes /= 2) {
    MarkerEvents markers;
    for (const Cpu cpu : cpus) {
      auto ring = capture::Ring::map({event::kOwnThread, cpu}, {bytes, bytes, false, std::nullopt});
      if (!ring) break;
      markers.rings_.push_back(std::move(ring));
    }
    if (markers.rings_.size() == cpus.size()) return markers;
  }
  return std::nullopt;
}

std::optional<MarkerEvents::Marker> MarkerEvents::open(Tid tid) const {
  event::Event dummy{"dummy:u", event::dummy_attr()};
  perf_event_attr& attr = dummy.attr;
  attr.disabled = 0;
  attr.inherit = attr.context_switch = attr.sample_id_all = 1;
  attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER;
  Marker marker;
  for (const auto& ring : rings_) {
    const event::Place place{tid, ring->cpu()};
    os::Fd fd = event::open_attr(attr, place);
    if (!fd) {
      event::throw_unless_expected(dummy, place, errno, true, true);
      return std::nullopt;
    }
    ring->redirect(fd.get());
    marker.ids.push_back(event::kernel_id(fd.get()));
    marker.fds.push_back(std::move(fd));
  }
  return marker;
}

bool MarkerEvents::drain(const Receiver& receive) {
  // The kernel refuses a record unless a PERF_RECORD_LOST would fit in front of it.
  constexpr std::uint64_t kNeededRoom = 128;
  bool complete = true;
  for (const auto& ring : rings_) {
    capture::RingView view = ring->view();
    const std::uint64_t tail = view.tail();
    const std::uint64_t head = view.head();
    for (std::uint64_t at = tail; at != head;
         at += view.record_size(at, head).value_or(head - at)) {
      MarkerRecord record{};
      view.copy(at, std::as_writable_bytes(std::span(&record, 1)));
      if (record.header.type == PERF_RECORD_SWITCH) receive(record.pid, record.tid, record.id);
    }
    view.release(head);
    // The head is read again, since the ring may have filled while it was being drained.
    complete = complete && view.head() - tail + kNeededRoom <= view.size();
  }
  return complete;
}

}  // namespace collect::attach
