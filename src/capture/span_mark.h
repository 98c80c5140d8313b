#pragma once

#include <optional>

#include "event/event.h"
#include "format/record.h"

namespace collect::capture {

/// The start or end of a span that may cause a dump. Without an edge, it says that the ring has
/// lost records before this time.
struct SpanMark {
  format::Stamp stamp;
  std::optional<event::SpanEdge> edge;
};

}  // namespace collect::capture
