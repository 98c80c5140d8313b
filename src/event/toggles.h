#pragma once

#include "event/event.h"

namespace collect::event {

/// Gives each name in an `on=` or `off=` term a bit of `ToggleMask`, and fills in every event's
/// `toggling`. Throws UsageError.
void wire_toggles(Events& events);

bool has_toggles(const Events& events);

/// Whether its count comes from `window_events`. A breakpoint trigger's does too, since a counter
/// of its own would take another of the few debug registers.
bool is_counted_by_samples(const Event& event);

/// The toggles that no trigger switches on, and that therefore start on.
ToggleMask initially_open(const Events& events);

}  // namespace collect::event
