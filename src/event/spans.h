#pragma once

#include <string>
#include <vector>

#include "event/lookup.h"
#include "os/notes.h"

namespace collect::event {

/// Two events for each of `OffCpu::spans`: its start, and then its end. Throws UsageError.
Events resolve_spans(const std::vector<std::string>& spans, Lookup& lookup, os::Notes& notes);

}  // namespace collect::event
