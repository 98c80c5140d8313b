#pragma once

#include <span>
#include <vector>

#include "event/event.h"
#include "event/pmu.h"

// Rearranges the user's groups into groups that the kernel accepts. Nothing here opens an event.
namespace collect::event {

/// On a hybrid CPU, a generic event's config holds the type of its PMU in the upper half.
inline constexpr unsigned kPmuTypeShift = 32;
inline constexpr std::uint64_t kGenericConfigMask = 0xffff'ffff;

/// A group cannot span hardware PMUs, so this makes one group for each PMU that `group` uses.
Events split_by_pmu(Events group);

/// Puts all the events into one group, or into one for each PMU that they use.
Events as_one_group(Events events);

/// Sets `Hardware::topdown` from the event's encoding, if its PMU has a `slots` counter.
void classify_topdown(Event& event, const std::vector<Pmu>& pmus);

/// Puts each topdown metric into a group that `slots` leads, and adds that event where it is
/// missing. The metrics that were given outside any group share one.
Events lead_topdown_with_slots(Events events, const std::vector<Pmu>& pmus);

/// Makes each event of a `:W` group its own leader; only topdown metrics stay with `slots`. Returns
/// false, and changes nothing, if the group is not weak or cannot be taken further apart.
bool dissolve_weak_group(std::span<Event> group);

}  // namespace collect::event
