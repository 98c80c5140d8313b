#include "export/perfetto/missing_records.h"

#include <fmt/core.h>

namespace collect::perfetto {

std::optional<Mark> MissingRecords::mark(Cpu cpu, std::string_view track, std::string_view name,
                                         std::uint64_t begin, std::uint64_t end) {
  const std::vector<Selection::Window>& windows = selection_.windows();
  if ((cpu != Cpu::any && !selection_.has_cpu(cpu)) || end < windows.front().begin ||
      begin >= windows.back().end) {
    return std::nullopt;
  }
  // The UI folds a track away unless its name starts with "CPU".
  const std::string track_name =
      fmt::format("CPU {} {}", cpu == Cpu::any ? "*" : std::to_string(number(cpu)), track);
  return tracks_.mark(tracks_.named(0, track_name, begin), begin, "loss", name);
}

void MissingRecords::on_gap(const decode::Gap& gap) {
  // A CPU may have lost its very first records.
  const std::uint64_t begin = gap.begin != 0 ? gap.begin : gap.end;
  auto slice = mark(gap.cpu, "lost records", "records lost", begin, gap.end);
  if (!slice) return;
  tracks_.add_argument(*slice, "about", gap.records);
  tracks_.write_slice(*slice, gap.end);
}

void MissingRecords::on_loss(const decode::Loss& loss, const std::string& event,
                             std::uint64_t time) {
  if (loss.time != 0) time = loss.time;
  auto instant = mark(loss.cpu, "lost records", "samples lost", time, time);
  if (!instant) return;
  tracks_.add_argument(*instant, "event", event);
  tracks_.add_argument(*instant, "count", loss.count);
  tracks_.write_instant(*instant);
}

void MissingRecords::on_throttle(const decode::Throttle& throttle, const std::string& event) {
  std::uint64_t& since = throttled_since_[{throttle.event, throttle.cpu}];
  const std::uint64_t begin = std::exchange(since, throttle.throttled ? throttle.time : 0);
  if (throttle.throttled || begin == 0) return;
  if (const auto slice =
          mark(throttle.cpu, event + " throttled", "throttled", begin, throttle.time))
    tracks_.write_slice(*slice, throttle.time);
}

void MissingRecords::on_break(std::uint64_t begin, std::uint64_t end, std::string_view reason) {
  if (const auto slice = mark(Cpu::any, "not recorded", reason, begin, end))
    tracks_.write_slice(*slice, end);
}

}  // namespace collect::perfetto
