#include "export/text/report_notes.h"

#include <fmt/core.h>

#include "os/text.h"

namespace collect::text {

std::string count_of(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", os::format_count(count), noun, count == 1 ? "" : "s");
}

std::string loss_note(const analysis::Findings& findings, const std::vector<std::size_t>& events) {
  std::uint64_t lost = 0;
  std::uint64_t recorded = 0;
  for (const std::size_t event : events) {
    lost += total_of(findings.gaps.lost(event));
    recorded += findings.gaps.recorded(event);
  }
  if (lost == 0) return {};
  return fmt::format("{} ({:.2f}%) {} lost while recording, so the shares may be off",
                     count_of(lost, "sample"), analysis::percent(lost, lost + recorded),
                     lost == 1 ? "was" : "were");
}

std::string throttle_note(const analysis::Findings& findings,
                          const std::vector<std::size_t>& events) {
  std::uint64_t count = 0;
  for (const std::size_t event : events) count += total_of(findings.gaps.throttled(event));
  if (count == 0) return {};
  return fmt::format("sampling was throttled {} by the kernel; record at a lower rate",
                     count_of(count, "time"));
}

}  // namespace collect::text
