#include "record/loss_advice.h"

#include <fmt/core.h>

#include <algorithm>

#include "event/advice.h"
#include "os/text.h"
#include "os/units.h"

namespace collect::record {

std::string uncertain_toggles_advice() {
  return "a trigger may have been lost, so the result for toggled events is uncertain; use a "
         "larger `Resources::ring_bytes`, or triggers that fire less often";
}

std::vector<std::string> loss_advice(const Summary& summary, bool flight_recorder) {
  const Counts& samples = summary.total.samples;
  const Setup& setup = summary.setup;
  std::vector<std::string> advice;
  if (samples.lost_in_ring != 0 && flight_recorder) {
    // Its rings overwrite old samples instead of filling up, so only a paused ring drops any.
    advice.push_back(
        fmt::format("{} samples came while a dump had paused the rings to copy them; use a smaller "
                    "`Resources::ring_bytes`, which is copied sooner, or dump less often",
                    os::format_count(samples.lost_in_ring)));
  } else if (samples.lost_in_ring != 0 && !summary.rings_were_full) {
    advice.push_back(
        fmt::format("the kernel counted {} samples as lost although the rings had room",
                    os::format_count(samples.lost_in_ring)));
  } else if (samples.lost_in_ring != 0) {
    advice.push_back(fmt::format(
        "the readers fell behind, and {} samples did not fit in the rings; use "
        "`Resources::ring_bytes` {}K or a lower "
        "rate{}",
        os::format_count(samples.lost_in_ring), std::min(4 * setup.ring_bytes, kGiB) / kKiB,
        setup.scheduling == Scheduling::realtime
            ? ""
            : ", or real-time scheduling: leave out `Resources::realtime_priority` 0, and " +
                  event::advice::realtime()));
  }
  if (samples.lost_in_buffer != 0) {
    advice.push_back(fmt::format(
        "the output fell behind, and {} samples did not fit in the buffer; use "
        "`Output::compression_level`, a faster output "
        "or `Resources::buffer_bytes` {}M",
        os::format_count(samples.lost_in_buffer), 4 * std::max(setup.buffer_bytes, kMiB) / kMiB));
  }
  if (samples.lost_in_output != 0) {
    advice.push_back(fmt::format("{} samples were still unwritten when the output ended",
                                 os::format_count(samples.lost_in_output)));
  }
  const Counts& process = summary.process_records;
  if (process.lost_in_ring + process.lost_in_buffer != 0) {
    advice.push_back(fmt::format("{} process records were lost too, so some samples may lack names",
                                 os::format_count(process.lost())));
  }
  if (samples.throttles != 0) {
    advice.push_back(fmt::format(
        "the kernel throttled sampling {} times, and took no samples meanwhile; use a lower rate",
        os::format_count(samples.throttles)));
  }
  if (samples.missed_periods != 0) {
    advice.push_back(fmt::format(
        "the kernel's timer was late, and took no sample in {} periods; use a lower rate",
        os::format_count(samples.missed_periods)));
  }
  if (summary.malformed_records != 0) {
    advice.push_back(fmt::format(
        "the kernel wrote {} malformed records, which were left out; use a newer kernel",
        os::format_count(summary.malformed_records)));
  }
  if (summary.total.toggles_uncertain) advice.push_back(uncertain_toggles_advice());
  return advice;
}

}  // namespace collect::record
