#pragma once

#include "event/event.h"

namespace collect::event {

/// Turns the names in `on=` and `off=` terms into gates. Throws UsageError.
void wire_toggles(Events& events);

bool has_toggles(const Events& events);

/// The gates that no trigger opens, and that therefore start open.
Gates initially_open(const Events& events);

}  // namespace collect::event
