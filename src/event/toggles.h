#pragma once

#include "event/event.h"

namespace collect::event {

/// Turns the names in `on=` and `off=` terms into gates. Throws UsageError.
void wire_toggles(Events& events);

bool has_toggles(const Events& events);

/// Whether its count comes from `window_events`. A breakpoint trigger's does too, since a counter
/// of its own would take another of the few debug registers.
bool is_counted_by_samples(const Event& event);

/// The gates that no trigger opens, and that therefore start open.
ToggleMask initially_open(const Events& events);

}  // namespace collect::event
