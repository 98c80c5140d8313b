#include "capture/source_set.h"

#include <concurrentqueue.h>

#include <algorithm>

namespace collect::capture {
namespace {

using namespace std::chrono_literals;
using Role = event::Event::Role;

// Each wakeup of a ring, and each thread's exit, makes epoll poll all of the ring's fds again. So a
// crowded set is consulted only this often for each fd, which holds that cost to about 1% of a CPU.
constexpr std::size_t kCrowd = 64;
constexpr auto kCalmPerSource = 30us;
constexpr auto kLongestCalm = 100ms;

StopPhase stop_phase_of(const event::Event& event) {
  if (event.role != Role::samples) return StopPhase::housekeeping;
  return event.pauses() ? StopPhase::pausing : StopPhase::triggers;
}

}  // namespace

struct SourceSet::Arrivals {
  moodycamel::ConcurrentQueue<Source> queue;
  moodycamel::ProducerToken producer{queue};
  const Ring* last_ring = nullptr;
};

SourceSet::SourceSet(Pipeline& pipeline, RingDrainer& drainer, const os::EventFd& wakeup)
    : pipeline_(pipeline),
      drainer_(drainer),
      wakeup_(wakeup),
      arrivals_(std::make_unique<Arrivals>()) {
  poll_set_.add(wakeup_.fd(), os::PollSet::Role::foreign);
}

SourceSet::~SourceSet() = default;

void SourceSet::add_source(Source source) {
  pipeline_.live_events.acquire();
  const Ring* ring = source.ring.get();
  if (!arrivals_->queue.enqueue(arrivals_->producer, std::move(source))) throw std::bad_alloc();
  // A ring must be watched from its first event on; the others can wait for the next pass.
  if (std::exchange(arrivals_->last_ring, ring) != ring) wakeup_.signal();
}

void SourceSet::register_new_sources() {
  for (Source source; arrivals_->queue.try_dequeue_from_producer(arrivals_->producer, source);) {
    const int fd = source.fd->get();
    const event::Event& event = pipeline_.config.events[source.event];
    drainer_.add_origin(source.identity, source.event, source.ring->cpu());
    if (std::find(rings_.rbegin(), rings_.rend(), source.ring) == rings_.rend()) {
      rings_.push_back(source.ring);
    }
    if (source.cpu_wide && event.role == Role::process_records) sentinels_.push_back(fd);
    sources_.emplace(fd, Held{std::exchange(source, {})});
    poll_set_.add(fd, os::PollSet::Role::source);
  }
}

void SourceSet::wait(Clock::duration timeout) {
  const auto until_repeat =
      repeats_.attend([this] { repeat_switch(StopPhase::pausing, sampling_); });
  timeout = std::min(timeout, until_repeat.value_or(timeout));
  const Clock::duration calm = calm_until_ - Clock::now();
  if (calm > 0s) {
    calm_fds_.assign(1, {wakeup_.fd(), POLLIN, 0});
    for (const auto& ring : rings_) {
      if (!ring->backward()) calm_fds_.push_back({ring->fd(), POLLIN, 0});
    }
    os::poll(calm_fds_, std::min(calm, timeout));
    if (calm_fds_[0].revents != 0) wakeup_.clear();
    return;
  }
  bool stirred = false;
  for (const auto& [fd, hung_up] : poll_set_.wait(timeout)) {
    if (hung_up) hung_up_.push_back(fd);
    if (fd == wakeup_.fd()) wakeup_.clear();
    stirred = stirred || fd != wakeup_.fd();
  }
  // One ring for each thread is no crowd, and such a ring's own fd hangs up with its thread.
  if (stirred && size() > kCrowd && rings_.front()->cpu() != Cpu::any) {
    const auto pause = kCalmPerSource * static_cast<std::int64_t>(size());
    calm_until_ = Clock::now() + std::min<Clock::duration>(pause, kLongestCalm);
  }
}

void SourceSet::close_hung_up() {
  for (const int fd : hung_up_) {
    count_loss(sources_.at(fd));
    sources_.erase(fd);
    std::erase(sentinels_, fd);
    pipeline_.live_events.release();
  }
  hung_up_.clear();
  // A hang-up arrives while the last records are still in the ring.
  std::erase_if(rings_, [](const std::shared_ptr<Ring>& ring) {
    return ring.use_count() == 1 && !ring->backward() && ring->view().head() == ring->view().tail();
  });
}

void SourceSet::set_enabled(StopPhase phase, bool enabled) {
  register_new_sources();
  bool inherited = false;
  for (const auto& [fd, held] : sources_) {
    const event::Event& event = pipeline_.config.events[held.source.event];
    if (event.is_member || stop_phase_of(event) != phase) continue;
    event::set_enabled(fd, enabled);
    inherited = inherited || event.attr.inherit;
  }
  // The first repeat is made at once: most forks that a switch misses were only waiting for it.
  if (inherited) repeat_switch(phase, enabled);
  if (phase != StopPhase::pausing) return;
  sampling_ = enabled;
  if (inherited) repeats_.restart();
}

void SourceSet::repeat_switch(StopPhase phase, bool enabled) const {
  for (const auto& [fd, held] : sources_) {
    const event::Event& event = pipeline_.config.events[held.source.event];
    if (event.attr.inherit && !event.is_member && stop_phase_of(event) == phase) {
      event::set_enabled(fd, enabled);
    }
  }
}

void SourceSet::count_losses() {
  for (auto& [fd, held] : sources_) count_loss(held);
}

void SourceSet::count_loss(Held& held) {
  const Source& source = held.source;
  const std::uint64_t format = pipeline_.config.events[source.event].attr.read_format;
  if (!(format & format::kReadFormatLost)) return;
  const auto reading = event::read_event(source.fd->get(), format, source.identity.kernel_id);
  if (!reading || reading->lost == held.lost) return;
  drainer_.add_ring_loss(source.event, source.ring->cpu(), reading->lost - held.lost);
  held.lost = reading->lost;
}

void SourceSet::check_cpus(std::optional<Cpu> only) {
  for (const int fd : sentinels_) {
    Held& held = sources_.at(fd);
    const Source& source = held.source;
    if (only && source.ring->cpu() != *only) continue;
    const auto reading = event::read_event(
        fd, pipeline_.config.events[source.event].attr.read_format, source.identity.kernel_id);
    const std::uint64_t time = reading ? reading->time_enabled_ns : 0;
    if (time != 0 && time == held.time_enabled_ns) {
      abandon(source.ring->cpu());
      source.ring->abandoned() = true;
    }
    held.time_enabled_ns = time;
  }
}

void SourceSet::abandon(Cpu cpu) {
  for (const auto& [fd, held] : sources_) {
    if (held.source.ring->cpu() != cpu || std::count(hung_up_.begin(), hung_up_.end(), fd) != 0) {
      continue;
    }
    poll_set_.remove(fd, os::PollSet::Role::source);
    hung_up_.push_back(fd);
  }
}

}  // namespace collect::capture
