#pragma once

#include "analysis/profile/sequence_table.h"
#include "export/perfetto/trace_file.h"
#include "symbols/symbolizer.h"

namespace collect::perfetto {

/// Writes one event's samples with their named stacks. Perfetto shows them as marks on the threads'
/// tracks, and as a flame graph of any stretch of time.
class StackSamples {
 public:
  StackSamples(TraceFile& file, symbols::Symbolizer& symbolizer, std::string event_name)
      : file_(file), sequence_(file), symbolizer_(symbolizer), event_name_(std::move(event_name)) {}

  void add(const decode::SampleView& view, Cpu cpu);

 private:
  /// These give interned numbers.
  std::uint64_t callstack_of(std::span<const symbols::Frame> frames);
  std::uint64_t frame_of(symbols::FunctionId id);
  std::uint64_t mapping_of(const std::string& dso);

  TraceFile& file_;
  Sequence sequence_;
  symbols::Symbolizer& symbolizer_;
  std::string event_name_;
  analysis::SequenceTable stacks_;
  /// By `FunctionId`. A function is one frame, wherever in it the samples fell.
  std::vector<bool> has_frame_;
  std::map<std::string, std::uint64_t> mappings_;
  /// The sum of the periods so far, which Perfetto keeps as a counter.
  std::map<Cpu, std::uint64_t> counts_;
  std::vector<std::uint32_t> words_;
};

}  // namespace collect::perfetto
