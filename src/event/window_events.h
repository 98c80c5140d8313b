#pragma once

#include "event/configure.h"
#include "event/lookup.h"

namespace collect::event {

/// The events to sample so that the toggled ones among `counted` can be counted; none if there are
/// none. Each has its `counts_for` set. Throws if this kernel or user has no way to count one.
///
/// Where it can, it groups them with their triggers and with context switches and exits, whose
/// samples then carry the counts. Otherwise each of their hits is a sample.
Events window_events(const Events& counted, const AttachMode& attachment,
                     const KernelSupport& support, Lookup& lookup);

}  // namespace collect::event
