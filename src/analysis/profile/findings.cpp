#include "analysis/profile/findings.h"

#include <algorithm>

#include "decode/off_cpu_time.h"

namespace collect::analysis {

bool counts_nanoseconds(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_SOFTWARE &&
         (attr.config == PERF_COUNT_SW_CPU_CLOCK || attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

std::vector<std::size_t> Findings::events() const {
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < metadata.events.size(); ++i) {
    if (wanted[i]) chosen.push_back(i);
  }
  const std::size_t first = chosen.front();
  std::erase_if(chosen, [this](std::size_t event) {
    const decode::Totals all = totals.of(event);
    return profile.total(event).samples == 0 && all.lost + all.missed_periods == 0;
  });
  return chosen.empty() ? std::vector{first} : chosen;
}

std::uint64_t Findings::samples() const {
  std::uint64_t sum = 0;
  for (const std::size_t event : events()) sum += profile.total(event).samples;
  return sum;
}

Tally Findings::whole(std::size_t event) const {
  Tally sum = profile.total(event);
  if (event < passed_over.size()) sum += passed_over[event];
  return sum;
}

decode::Totals Findings::recorded() const {
  decode::Totals sum;
  for (const std::size_t event : events()) sum += totals.of(event);
  return sum;
}

bool Findings::is_in_nanoseconds(std::size_t event) const {
  const format::EventDescription& description = metadata.events[event];
  return is_wall_time || decode::is_off_cpu_time(description) ||
         counts_nanoseconds(description.attr);
}

bool Findings::has_stacks() const {
  return std::ranges::any_of(events(), [this](std::size_t event) {
    const format::EventDescription& description = metadata.events[event];
    return (description.attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0 ||
           decode::is_off_cpu_time(description);
  });
}

}  // namespace collect::analysis
