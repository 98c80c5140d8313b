#include "attach/opener.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "attach/open_groups.h"
#include "event/advice.h"
#include "os/limits.h"

namespace collect::attach {

using Role = event::Event::Role;

namespace {

/// The order in which events start to write. Process records come first, so that any child which
/// inherits a working event is also reported. Then the triggers that close windows, so that no
/// window is opened without them.
int start_rank(const event::Event& event) {
  if (event.role == Role::process_records) return 0;
  return event.toggling.closes != 0 ? 1 : 2;
}

/// The kernel puts all of such a group, with its software events, into the hardware context.
bool has_hardware_event(const event::Events& events, std::size_t leader) {
  const auto group = std::span(events).subspan(leader, event::group_end(events, leader) - leader);
  return std::ranges::any_of(group,
                             [](const event::Event& each) { return each.hardware.has_value(); });
}

}  // namespace

Opener::Opener(const Options& options, const EventSet& events, capture::ReaderPool& readers)
    : options_(options),
      events_(events),
      readers_(readers),
      sampling_(!options.start_paused && options.delay.count() == 0) {}

void Opener::reserve(std::size_t sites) const {
  constexpr std::uint64_t kSpare = 32;
  const std::size_t per_site = events_.events().size() + (options_.target.per_thread ? 2 : 0);
  const std::uint64_t needed = os::open_file_count() + sites * per_site + kSpare;
  const os::FileLimit limit = os::file_limit();
  if (needed > limit.soft) {
    throw Error(
        ErrorKind::resources,
        fmt::format("this target needs {} open files, but the limit is {}", needed, limit.soft),
        event::advice::open_files(needed + needed / 4) +
            ", or record whole CPUs with `Target::cpus`",
        EMFILE);
  }
  if (sites * per_site > kSpare) os::reserve_descriptors(needed);
}

bool Opener::open(std::span<const Site> sites, Which which, bool inherit, bool late) {
  std::vector<capture::Source> opened;
  for (const Site& site : sites) {
    if (!open_site(site, which, inherit, opened)) return false;
  }

  const event::Events& events = events_.events();
  std::stable_sort(opened.begin(), opened.end(), [&](const auto& a, const auto& b) {
    return start_rank(events[a.event]) < start_rank(events[b.event]);
  });
  for (capture::Source& source : opened) {
    source.identity.late = late;
    source.ring->redirect(source.fd->get());
    readers_.reader_for({sites[0].place.thread, source.ring->cpu()}).add_source(source);
  }
  if (!options_.target.launched) enable(opened);
  return true;
}

std::vector<capture::Source> Opener::open_machine_wide(Cpu cpu, const capture::RingPair& rings) {
  const Site site{{std::nullopt, cpu}, rings};
  std::vector<capture::Source> opened;
  open_site(site, Which::machine_wide, false, opened);
  for (const capture::Source& source : opened) {
    source.ring->redirect(source.fd->get());
    readers_.reader_for(site.place).add_source(source);
  }
  enable(opened);
  return opened;
}

std::optional<std::vector<capture::Source>> Opener::open_unconnected(std::span<const Site> sites,
                                                                     bool late) const {
  std::vector<capture::Source> opened;
  for (const Site& site : sites) {
    if (!open_site(site, Which::all, true, opened)) return std::nullopt;
  }
  for (capture::Source& source : opened) source.identity.late = late;
  enable(opened);
  return opened;
}

void Opener::connect(std::vector<capture::Source> sources) {
  std::map<int, std::map<capture::Reader*, std::vector<capture::Source>>> by_rank;
  for (capture::Source& source : sources) {
    const int rank = start_rank(events_.events()[source.event]);
    capture::Reader& reader = readers_.reader_for({std::nullopt, source.ring->cpu()});
    by_rank[rank][&reader].push_back(std::move(source));
  }
  // Each reader connects its own events. If it ran between the two calls below, it would find a
  // record with an unknown id or, in the other order, the POLLHUP of an event without a ring.
  for (auto& entry : by_rank) {
    auto& by_reader = entry.second;
    readers_.on_each([&by_reader](capture::Reader& reader) {
      const auto own = by_reader.find(&reader);
      if (own == by_reader.end()) return;
      for (capture::Source& source : own->second) {
        source.ring->redirect(source.fd->get());
        reader.add_source(std::move(source));
      }
    });
  }
}

void Opener::enable(const std::vector<capture::Source>& sources) const {
  for (const capture::Source& source : sources) {
    const event::Event& event = events_.events()[source.event];
    if (!event.is_member && (sampling_ || !event.pauses())) {
      event::set_enabled(source.fd->get(), true);
    }
  }
}

bool Opener::open_site(const Site& site, Which which, bool inherit,
                       std::vector<capture::Source>& opened) const {
  const event::Events& events = events_.events();
  const auto wanted = [&](std::size_t index) {
    const bool is_machine_wide = events[index].reach == event::Event::Reach::machine;
    if (is_machine_wide != (which == Which::machine_wide)) return false;
    const bool for_processes = events[index].role == Role::process_records;
    if (which == (for_processes ? Which::others : Which::process_records)) return false;
    // The file says which event leads each group, so no member may take its leader's place.
    while (events[index].is_member) --index;
    return events[index].is_opened() && events[index].runs_on(site.place.cpu);
  };
  auto fds = open_groups(events, site.place, {inherit, options_.target.user.has_value(), wanted});
  if (!fds) return false;
  for (const RingObserver& observer : ring_observers_) observer(site.place.cpu, site.rings);
  const capture::RingPair* rings = &site.rings;
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (!events[i].is_member && site.hardware_rings.forward) {
      rings = has_hardware_event(events, i) ? &site.hardware_rings : &site.rings;
    }
    if (!(*fds)[i]) continue;
    auto fd = std::make_shared<os::Fd>(std::move((*fds)[i]));
    const auto& ring = events[i].attr.write_backward ? rings->backward : rings->forward;
    opened.push_back({fd, ring, i, {event::kernel_id(fd->get())}, !site.place.thread});
  }
  return true;
}

}  // namespace collect::attach
