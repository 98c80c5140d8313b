#pragma once

#include <linux/perf_event.h>

#include <string>
#include <string_view>

namespace collect::event {

/// The members that are not 0, as perf lists them: "type: 1, size: 128, ..." if `equals` is ": ".
std::string attr_text(const perf_event_attr& attr, std::string_view equals);

}  // namespace collect::event
