#include "decode/record_totals.h"

#include <climits>

namespace collect::decode {

Totals& Totals::operator+=(const Totals& other) {
  samples += other.samples;
  lost += other.lost;
  missed_periods += other.missed_periods;
  throttles += other.throttles;
  return *this;
}

void RecordTotals::add_lost_samples(Entry& entry, std::uint64_t count, bool are_missed_periods) {
  has_lost_samples_records_ = true;
  (are_missed_periods ? entry.totals.missed_periods : entry.totals.lost) += count;
}

Totals RecordTotals::totals_of(const Entry& entry) const {
  Totals totals = entry.totals;
  if (!has_lost_samples_records_) totals.lost = entry.lost_by_ring;
  return totals;
}

std::map<Cpu, Totals> RecordTotals::by_cpu(std::size_t event) const {
  std::map<Cpu, Totals> found;
  for (auto it = entries_.lower_bound({event, Cpu{INT_MIN}});
       it != entries_.end() && it->first.first == event; ++it) {
    const Totals totals = totals_of(it->second);
    if (totals != Totals{}) found[it->first.second] = totals;
  }
  return found;
}

std::map<Cpu, Totals> RecordTotals::by_cpu() const {
  std::map<Cpu, Totals> found;
  for (const auto& [event_and_cpu, entry] : entries_) {
    const Totals totals = totals_of(entry);
    if (totals != Totals{}) found[event_and_cpu.second] += totals;
  }
  return found;
}

Totals RecordTotals::of(std::size_t event) const {
  Totals sum;
  for (const auto& [cpu, totals] : by_cpu(event)) sum += totals;
  return sum;
}

Totals RecordTotals::all() const {
  Totals sum;
  for (const auto& [event_and_cpu, entry] : entries_) sum += totals_of(entry);
  return sum;
}

}  // namespace collect::decode
