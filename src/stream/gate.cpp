#include "stream/gate.h"

namespace collect::stream {

void Gate::take(format::Bytes record) {
  const perf_event_header header = format::header_of(record);
  if (const auto thread = format::thread_born_or_ended(record)) switchboard_.forget(*thread);
  if (header.type != PERF_RECORD_SAMPLE) return next_.take(record);

  capture::Ledger& ledger = pipeline_.ledger;
  const std::uint64_t id = format::Layout::id_of(record);
  const Cpu cpu = ledger.ids().cpu_of(id);
  const event::Event& event = pipeline_.events[ledger.ids().event_of(id)];
  const auto step = switchboard_.take(event, pipeline_.layout.stamp_of(record).tid, cpu);
  const bool paused = (header.misc & capture::kTakenInPause) != 0;
  if (step.opens_anything() && !paused) {
    for (std::size_t i = 0; i < pipeline_.events.size(); ++i) {
      if (step.windows_opened(pipeline_.events[i]) != 0) ++ledger[ledger.ids().id(i, cpu)].windows;
    }
  }
  if (step.lets_through(event) && !paused) return next_.take(record);
  --ledger[id].recorded;
  ++ledger[id].switched_off;
}

}  // namespace collect::stream
