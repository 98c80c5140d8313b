#include "export/text/report_notes.h"

#include <fmt/core.h>

#include "analysis/profile/tally.h"
#include "os/text.h"

namespace collect::text {

std::string count_of(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", os::format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_duration(std::uint64_t ns) {
  if (ns < 1000) return fmt::format("{} ns", ns);
  double value = static_cast<double>(ns) / 1000;
  std::string_view unit = "us";
  for (const std::string_view larger : {"ms", "s"}) {
    if (value < 999.5) break;
    value /= 1000;
    unit = larger;
  }
  return fmt::format("{:.{}f} {}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0, unit);
}

std::string loss_note(const decode::Totals& totals, bool finished) {
  if (totals.lost == 0) return {};
  return fmt::format("{}{} ({:.2f}%) {} lost while recording, so the shares may be off",
                     finished ? "" : "at least ", count_of(totals.lost, "sample"),
                     analysis::percent(totals.lost, totals.lost + totals.samples),
                     totals.lost == 1 ? "was" : "were");
}

std::string missed_periods_note(const decode::Totals& totals) {
  if (totals.missed_periods == 0) return {};
  const std::uint64_t due = totals.samples + totals.lost + totals.missed_periods;
  return fmt::format("{} ({:.2f}%): the kernel's timer fired too late to sample {}",
                     count_of(totals.missed_periods, "missed period"),
                     analysis::percent(totals.missed_periods, due),
                     totals.missed_periods == 1 ? "it" : "them");
}

std::string throttle_note(const decode::Totals& totals) {
  if (totals.throttles == 0) return {};
  return fmt::format("sampling was throttled {} by the kernel; record at a lower rate",
                     count_of(totals.throttles, "time"));
}

}  // namespace collect::text
