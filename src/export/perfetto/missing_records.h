#pragma once

#include "decode/record_visitor.h"
#include "export/perfetto/tracks.h"

namespace collect::perfetto {

/// Shows where a recording lacks records, and why, on tracks above those of the threads.
class MissingRecords {
 public:
  MissingRecords(Tracks& tracks, const Selection& selection)
      : tracks_(tracks), selection_(selection) {}

  void on_gap(const decode::Gap& gap);
  /// `time` is for a count whose own time is not known.
  void on_loss(const decode::Loss& loss, const std::string& event, std::uint64_t time);
  void on_throttle(const decode::Throttle& throttle, const std::string& event);
  /// Nothing at all was recorded in this time. `reason` is the slice's name.
  void on_break(std::uint64_t begin, std::uint64_t end, std::string_view reason);

 private:
  /// Nothing if the trace leaves this CPU or time out.
  std::optional<Mark> mark(Cpu cpu, std::string_view track, std::string_view name,
                           std::uint64_t begin, std::uint64_t end);

  Tracks& tracks_;
  const Selection& selection_;
  std::map<std::pair<std::size_t, Cpu>, std::uint64_t> throttled_since_;
};

}  // namespace collect::perfetto
