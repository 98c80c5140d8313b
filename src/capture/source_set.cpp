#include "capture/source_set.h"

#include <concurrentqueue.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

namespace collect::capture {
namespace {

using namespace std::chrono_literals;
using Role = event::Event::Role;

// Each wakeup of a ring, and each thread's exit, makes epoll poll all of the ring's fds again. So
// with over 64 fds, a reader bypasses epoll for 30 us per fd after each wakeup, and then handles
// the waiting EPOLLHUPs together. That holds the cost to about 1% of a CPU.
constexpr std::size_t kManySources = 64;
constexpr auto kBypassPerSource = 30us;
constexpr auto kLongestBypass = 100ms;

/// A number that changes whenever a CPU goes offline or comes back: the kernel then removes or
/// creates this directory, and sysfs does not reuse inode numbers.
std::uint64_t hotplug_generation(Cpu cpu) {
  struct stat status {};
  const std::string path = fmt::format("/sys/devices/system/cpu/cpu{}/topology", number(cpu));
  return ::stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

/// An event that is CPU-wide whatever the target says nothing about the target's exit.
bool keeps_run_alive(const event::Event& event) {
  return event.role != Role::bpf_output && event.reach == event::Event::Reach::target;
}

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
  if (keeps_run_alive(pipeline_.config.events[source.event])) pipeline_.live_events.acquire();
  const Ring* ring = source.ring.get();
  if (!arrivals_->queue.enqueue(arrivals_->producer, std::move(source))) throw std::bad_alloc();
  // A ring must be watched from its first event on; the others can wait for the next pass.
  if (std::exchange(arrivals_->last_ring, ring) != ring) wakeup_.signal();
}

void SourceSet::register_new_sources() {
  reader_thread_.check();
  for (Source source; arrivals_->queue.try_dequeue_from_producer(arrivals_->producer, source);) {
    const int fd = source.fd->get();
    const event::Event& event = pipeline_.config.events[source.event];
    drainer_.add_kernel_event(source.identity, source.event, source.ring->cpu());
    if (std::find(rings_.rbegin(), rings_.rend(), source.ring) == rings_.rend()) {
      rings_.push_back(source.ring);
    }
    Registered& entry = sources_[fd] = {std::exchange(source, {})};
    if (entry.source.cpu_wide &&
        (event.role == Role::process_records || event.role == Role::bpf_output)) {
      sentinels_.push_back(fd);
      entry.generation = hotplug_generation(entry.source.ring->cpu());
    }
    poll_set_.add(fd, os::PollSet::Role::source);
  }
}

void SourceSet::wait(Clock::duration timeout) {
  const auto until_repeat =
      repeats_.repeat_if_due([this] { switch_events(StopPhase::pausing, sampling_, true); });
  timeout = std::min(timeout, until_repeat.value_or(timeout));
  const Clock::duration bypass = bypass_epoll_until_ - Clock::now();
  if (bypass > 0s) {
    ring_fds_.assign(1, {wakeup_.fd(), POLLIN, 0});
    for (const auto& ring : rings_) {
      if (!ring->backward()) ring_fds_.push_back({ring->fd(), POLLIN, 0});
    }
    os::poll(ring_fds_, std::min(bypass, timeout));
    if (ring_fds_[0].revents != 0) wakeup_.clear();
    return;
  }
  bool had_event = false;
  for (const auto& [fd, hung_up] : poll_set_.wait(timeout)) {
    if (hung_up) hung_up_.push_back(fd);
    if (fd == wakeup_.fd()) wakeup_.clear();
    had_event = had_event || fd != wakeup_.fd();
  }
  // With one ring for each thread, a wakeup polls few fds, and the ring's own fd hangs up too.
  if (had_event && size() > kManySources && rings_.front()->cpu() != Cpu::any) {
    const auto pause = kBypassPerSource * static_cast<std::int64_t>(size());
    bypass_epoll_until_ = Clock::now() + std::min<Clock::duration>(pause, kLongestBypass);
  }
}

void SourceSet::close_hung_up() {
  for (const int fd : hung_up_) {
    count_loss(sources_.at(fd));
    const bool was_live = keeps_run_alive(pipeline_.config.events[sources_.at(fd).source.event]);
    sources_.erase(fd);
    std::erase(sentinels_, fd);
    if (was_live) pipeline_.live_events.release();
  }
  hung_up_.clear();
  // A hang-up arrives while the last records are still in the ring.
  std::erase_if(rings_, [](const std::shared_ptr<Ring>& ring) {
    return ring.use_count() == 1 && !ring->backward() && ring->view().head() == ring->view().tail();
  });
}

void SourceSet::set_enabled(StopPhase phase, bool enabled) {
  register_new_sources();
  const bool inherited = switch_events(phase, enabled, false);
  // The first repeat is made at once: most forks that a switch misses were only waiting for it.
  if (inherited) switch_events(phase, enabled, true);
  if (phase != StopPhase::pausing) return;
  sampling_ = enabled;
  if (inherited) repeats_.restart();
}

bool SourceSet::switch_events(StopPhase phase, bool enabled, bool only_inherited) const {
  bool inherited = false;
  for (const auto& [fd, entry] : sources_) {
    const event::Event& event = pipeline_.config.events[entry.source.event];
    if (event.is_member || stop_phase_of(event) != phase) continue;
    if (event.attr.inherit || !only_inherited) event::set_enabled(fd, enabled);
    inherited = inherited || event.attr.inherit;
  }
  return inherited;
}

void SourceSet::count_losses() {
  for (const auto& ring : rings_) {
    if (!ring->backward()) drainer_.check_room(ring->view(), ring->cpu());
  }
  for (auto& [fd, entry] : sources_) count_loss(entry);
}

void SourceSet::count_loss(Registered& entry) {
  const Source& source = entry.source;
  const std::uint64_t format = pipeline_.config.events[source.event].attr.read_format;
  if (!(format & format::kReadFormatLost)) return;
  const auto reading = event::read_event(source.fd->get(), format, source.identity.kernel_id);
  if (!reading || reading->lost == entry.lost) return;
  drainer_.add_ring_loss(source.event, source.ring->cpu(), reading->lost - entry.lost);
  entry.lost = reading->lost;
}

void SourceSet::check_cpus(Cpu home, bool remote_too) {
  for (const int fd : sentinels_) {
    Registered& sentinel = sources_.at(fd);
    Ring& ring = *sentinel.source.ring;
    if ((ring.cpu() == home || remote_too) && has_been_offline(sentinel, ring.cpu() == home)) {
      abandon(ring.cpu());
      ring.abandoned() = true;
    }
  }
}

bool SourceSet::has_been_offline(Registered& sentinel, bool is_home) const {
  const Source& source = sentinel.source;
  if (!is_home) return hotplug_generation(source.ring->cpu()) != sentinel.generation;
  // The kernel stops the event's clock for good when its CPU goes offline.
  const std::uint64_t format = pipeline_.config.events[source.event].attr.read_format;
  const auto reading = event::read_event(source.fd->get(), format, source.identity.kernel_id);
  const std::uint64_t time = reading ? reading->time_enabled_ns : 0;
  return std::exchange(sentinel.time_enabled_ns, time) == time && time != 0;
}

void SourceSet::abandon(Cpu cpu) {
  for (const auto& [fd, entry] : sources_) {
    if (!entry.source.cpu_wide || entry.source.ring->cpu() != cpu ||
        std::count(hung_up_.begin(), hung_up_.end(), fd) != 0) {
      continue;
    }
    poll_set_.remove(fd, os::PollSet::Role::source);
    hung_up_.push_back(fd);
  }
}

}  // namespace collect::capture
