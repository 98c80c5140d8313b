#include "stream/switchboard.h"

#include "event/toggles.h"

namespace collect::stream {

Switchboard::Switchboard(const event::Events& events, bool per_cpu)
    : initially_open_(event::initially_open(events)), per_cpu_(per_cpu) {}

Switchboard::Step Switchboard::take(const event::Event& event, Tid thread, Cpu cpu) {
  const auto [entry, first] =
      open_.try_emplace(per_cpu_ ? number(cpu) : number(thread), initially_open_);
  event::Gates& open = entry->second;
  const event::Gates before = open;
  // A trigger that is itself switched off does nothing.
  if (admits(open, event)) open = (open | event.toggling.opens) & ~event.toggling.closes;
  return {before, open, first};
}

void Switchboard::forget(Tid thread) {
  if (!per_cpu_) open_.erase(number(thread));
}

}  // namespace collect::stream
