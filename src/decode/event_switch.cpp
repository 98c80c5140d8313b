#include "decode/event_switch.h"

#include "decode/event_choice.h"

namespace collect::decode {

void EventSwitch::begin(const format::Metadata& metadata) {
  const auto chosen = [&](const std::string& list) {
    return list.empty() ? std::vector<bool>(metadata.events.size())
                        : named_events(metadata, {list});
  };
  turns_on_ = chosen(events_.on);
  turns_off_ = chosen(events_.off);
}

bool EventSwitch::passes(std::size_t event) {
  if (!(is_on_ ? turns_off_ : turns_on_)[event]) return is_on_;
  is_on_ = !is_on_;
  return events_.shows_switches;
}

}  // namespace collect::decode
