#include "capture/ring_factory.h"

#include <fmt/core.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <bit>

#include "capture/sizing.h"
#include "event/advice.h"
#include "event/configure.h"
#include "os/limits.h"
#include "os/out_of_memory.h"
#include "os/text.h"

namespace collect::capture {
namespace {

constexpr std::uint64_t kProcessRingBytes = 512 * kKiB;
constexpr std::uint64_t kSmallestProcessRingBytes = 128 * kKiB;

/// A ring that is no larger than a sample would lose every one.
std::uint64_t least_ring_bytes(const event::Events& events) {
  std::uint64_t least = os::page_size();
  for (const event::Event& event : events) {
    least = std::max(least, std::bit_ceil(event.attr.sample_stack_user + kKiB));
  }
  return least;
}

}  // namespace

std::optional<perf_event_attr> find_hardware_ring_owner(const event::Events& events) {
  const auto hardware = std::ranges::find_if(
      events, [](const event::Event& event) { return event.hardware.has_value(); });
  if (hardware == events.end()) return std::nullopt;
  // The owner is never enabled, so it takes no counter from the recorded events.
  perf_event_attr owner = hardware->attr;
  owner.disabled = 1;
  owner.enable_on_exec = owner.write_backward = 0;
  // The kernel may lower its limit on the frequency at any time.
  if (owner.freq) owner.sample_freq = 1;

  std::optional<int> clock;
  if (owner.use_clockid) clock = owner.clockid;
  const auto ring =
      Ring::map({event::kOwnThread}, {os::page_size(), os::page_size(), false, clock});
  const os::Fd trial = event::open_attr(owner, {event::kOwnThread});
  if (!ring || !trial || ::ioctl(trial.get(), PERF_EVENT_IOC_SET_OUTPUT, ring->fd()) == 0) {
    return std::nullopt;
  }
  return owner;
}

RingFactory::RingFactory(const Options& options, const event::Events& events, Scheduling scheduling,
                         std::size_t rings, std::size_t threads, os::Notes& notes)
    : options_(options),
      notes_(notes),
      events_per_ring_(threads * events.size()),
      holds_chunks_(std::ranges::count(events, CapturePath::bpf, &event::Event::capture) != 0),
      least_bytes_(least_ring_bytes(events)),
      ring_bytes_(
          std::bit_ceil(std::max<std::uint64_t>(options.resources.ring_bytes, os::page_size()))) {
  if (options.resources.ring_bytes != 0) {
    if (ring_bytes_ >= least_bytes_) return;
    throw UsageError(
        "a ring of " + os::format_bytes(ring_bytes_) + " cannot hold one stack sample",
        fmt::format("set `Resources::ring_bytes` to {}K or more", least_bytes_ / kKiB));
  }
  const bool realtime = scheduling == Scheduling::realtime && !options.output.flight_recorder;
  ring_bytes_ =
      std::max(least_bytes_, default_ring_bytes({event::expected_bytes_per_second(events), rings,
                                                 realtime, os::usable_memory_bytes()}));
  if (const auto lockable = os::lockable_bytes()) {
    // io_uring's own pages are charged to the same account.
    const std::uint64_t budget =
        *lockable - std::min<std::uint64_t>(*lockable, 4 * os::page_size());
    while (ring_bytes_ > least_bytes_ && rings * (ring_bytes_ + os::page_size()) > budget) {
      shrink_or_throw(EPERM);
    }
  }
}

std::map<Cpu, RingPair> RingFactory::map_cpus(const os::CpuSet& cpus, const os::CpuSet& sampled,
                                              bool cpu_wide) {
  std::map<Cpu, RingPair> rings;
  for (auto cpu = cpus.begin(); cpu != cpus.end();) {
    const event::Place place{cpu_wide ? std::nullopt : std::optional(event::kOwnThread), *cpu};
    RingPair pair = try_map(place, sampled.contains(*cpu));
    if (pair.forward || errno == ENODEV) {
      if (pair.forward) rings[*cpu] = std::move(pair);
      ++cpu;
    } else {
      // Other processes of this user may hold part of the allowance.
      shrink_or_throw(errno);
      rings.clear();
      cpu = cpus.begin();
    }
  }
  if (shrunk_by_ == EPERM) {
    notes_.add(fmt::format("the limit on locked memory shrinks the rings to {}; to lift it, {}",
                           os::format_bytes(ring_bytes_), event::advice::locked_memory()));
  } else if (shrunk_by_ == ENOMEM) {
    notes_.add(fmt::format("a lack of memory shrinks the rings to {}; {}",
                           os::format_bytes(ring_bytes_), os::more_memory_advice()));
  }
  return rings;
}

RingPair RingFactory::map_one(event::Place place, bool takes_samples,
                              const std::optional<perf_event_attr>& owner) {
  for (;;) {
    RingPair pair = try_map(place, takes_samples, owner);
    if (pair.forward || errno == ESRCH || errno == ENODEV) return pair;
    if (errno == EACCES) {
      throw event::explain_open_failure(
          {"", event::dummy_attr(), event::Event::Role::process_records}, place, errno);
    }
    shrink_or_throw(errno);
  }
}

RingPair RingFactory::try_map(event::Place place, bool takes_samples,
                              const std::optional<perf_event_attr>& owner) const {
  const auto map = [&](std::uint64_t bytes, bool backward) {
    // Nobody drains a backward ring, so its wakeups are as rare as they can be made.
    const std::uint64_t watermark =
        backward ? bytes : watermark_bytes(bytes, events_per_ring_, holds_chunks_);
    return Ring::map(place, {bytes, watermark, backward, options_.sampling.clock, owner});
  };
  const bool overwrite = options_.output.flight_recorder;
  // A small -m is meant for the samples of a flight recorder, not for their names and maps.
  const std::uint64_t process_bytes =
      shrunk_by_ != 0 ? std::min(ring_bytes_, kProcessRingBytes)
                      : std::clamp(ring_bytes_, kSmallestProcessRingBytes, kProcessRingBytes);
  RingPair pair{map(takes_samples && !overwrite ? ring_bytes_ : process_bytes, false), nullptr};
  if (pair.forward && takes_samples && overwrite) {
    pair.backward = map(ring_bytes_, true);
    if (!pair.backward) pair.forward.reset();
  }
  return pair;
}

void RingFactory::shrink_or_throw(int error) {
  errno = error;
  if (error != EPERM && error != ENOMEM) os::throw_errno("cannot map a ring");
  if (options_.resources.ring_bytes != 0 || ring_bytes_ <= least_bytes_) {
    throw Error(ErrorKind::resources,
                fmt::format("rings of {} need more {}", os::format_bytes(ring_bytes_),
                            error == EPERM ? "locked memory than this user has left" : "memory"),
                "lower `Resources::ring_bytes`, or " +
                    (error == EPERM ? event::advice::locked_memory() : os::more_memory_advice()),
                error);
  }
  ring_bytes_ /= 2;
  shrunk_by_ = error;
}

}  // namespace collect::capture
