#pragma once

#include <unordered_map>

#include "analysis/profile/sequence_table.h"
#include "export/perfetto/event_roles.h"
#include "export/perfetto/tracks.h"
#include "symbols/symbolizer.h"
#include "syscalls/table.h"

namespace collect::perfetto {

/// Turns tracepoints and spans into instants and slices, with their fields and stacks as arguments.
/// A slice is written when it ends, so that it can be cut to the selection's windows.
class EventMarks {
 public:
  EventMarks(Tracks& tracks, Threads& threads, const Selection& selection,
             symbols::Symbolizer& symbolizer)
      : tracks_(tracks), threads_(threads), selection_(selection), symbolizer_(symbolizer) {}

  /// Both must stay valid.
  void begin(const format::Metadata& metadata, const decode::Payloads& payloads);
  void on_sample(const decode::SampleView& view, const Role& role, Cpu cpu);
  void on_exit(Tid tid, std::uint64_t time);
  /// The ends of the slices that were open on the CPU may be among the missing records.
  void on_gap(Cpu cpu, std::uint64_t begin);
  /// The same for all slices.
  void on_break(std::uint64_t begin);
  void finish();

 private:
  struct OpenSlice {
    Role::Kind kind;
    std::size_t pair;
    std::int64_t number;
    /// Its track is found only when it is written.
    Mark mark;
    std::string track_name;
  };
  /// A thread's open slices, or a CPU's; outermost first.
  struct OpenSlices {
    /// Null for a CPU.
    Thread* thread = nullptr;
    std::vector<OpenSlice> slices{};
  };

  void add_instant(const decode::SampleView& view, Cpu cpu);
  void begin_slice(OpenSlices& open, const decode::SampleView& view, const Role& role, Cpu cpu);
  /// Returns false if no such slice is open.
  bool end_slice(OpenSlices& open, const decode::SampleView& view, const Role& role);
  void write(const OpenSlices& open, OpenSlice& slice, std::optional<std::uint64_t> end);
  /// Ends the slices that `matches`, whose own ends were not recorded.
  void cut(OpenSlices& open, std::uint64_t time, auto&& matches);

  [[nodiscard]] std::string name_of(const decode::SampleView& view, const Role& role,
                                    std::int64_t number) const;
  void add_arguments(Mark& mark, const decode::SampleView& view, const Role& role);
  /// The number of the interned text of the sample's stack; 0 if it has none.
  std::uint64_t stack_text_of(const decode::SampleView& view);

  Tracks& tracks_;
  Threads& threads_;
  const Selection& selection_;
  symbols::Symbolizer& symbolizer_;
  const format::Metadata* metadata_ = nullptr;
  const decode::Payloads* payloads_ = nullptr;
  const syscalls::Table calls_;
  /// The table of calls is this build's.
  bool knows_calls_ = false;

  std::unordered_map<Tid, OpenSlices> by_thread_;
  std::map<Cpu, OpenSlices> by_cpu_;
  /// The thread of each CPU's latest slice.
  std::map<Cpu, Tid> last_threads_;

  analysis::SequenceTable stacks_;
  std::vector<std::uint64_t> stack_texts_;
  /// By a thread's number and a `format::WaitSite`.
  analysis::IdMap<std::uint64_t> text_of_site_;
  std::vector<std::uint32_t> words_;
};

}  // namespace collect::perfetto
