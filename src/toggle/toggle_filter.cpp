#include "toggle/toggle_filter.h"

namespace collect::toggle {

bool ToggleFilter::lets_through(format::Bytes record) {
  const perf_event_header header = format::header_of(record);
  if (header.type != PERF_RECORD_SAMPLE) {
    toggles_.follow(record);
    return true;
  }

  capture::Ledger& ledger = pipeline_.ledger;
  const std::uint64_t id = format::Layout::id_of(record);
  const event::Event& event = pipeline_.config.events[ledger.ids().event_of(id)];
  format::Stamp stamp = pipeline_.config.layout.stamp_of(record);
  stamp.cpu = ledger.ids().cpu_of(id);
  const auto step = toggles_.take(event, stamp, (header.misc & capture::kTakenInPause) != 0);
  for (std::size_t i = 0; step.opens_anything() && i < pipeline_.config.events.size(); ++i) {
    if (step.opens_window(pipeline_.config.events[i]))
      ++ledger[ledger.ids().id(i, stamp.cpu)].windows;
  }
  return step.lets_through(event);
}

}  // namespace collect::toggle
