#pragma once

#include <map>
#include <tuple>

#include "analysis/profile/sequence_table.h"
#include "export/pprof/string_table.h"
#include "symbols/source_lines.h"

namespace collect::pprof {

/// A profile's stacks, and the locations, functions and mappings behind them. They say all that is
/// known of the code, so that pprof needs no binary.
class CodeTables {
 public:
  CodeTables(symbols::Symbolizer& symbolizer, StringTable& strings)
      : symbolizer_(symbolizer), lines_(symbolizer), strings_(strings) {}

  void begin(const format::Metadata& metadata) { metadata_ = &metadata; }
  /// These give a stack's number, from 1. `frames` are of the sample `view`.
  std::uint32_t add_stack(std::span<const symbols::Frame> frames, const decode::SampleView& view);
  std::uint32_t add_label_stack(const std::string& text);

  /// The ids of its locations, innermost first.
  [[nodiscard]] analysis::SequenceTable::Sequence stack(std::uint32_t number) const {
    return stacks_[number - 1];
  }
  /// Fields of a Profile message.
  [[nodiscard]] std::string encode() const;

 private:
  /// A file's code. All processes share it, at the address where the first of them had it.
  struct Mapping {
    std::uint64_t id;
    std::uint64_t start;
    std::uint64_t limit;
    std::uint64_t offset;
    std::uint32_t path;
    std::uint32_t build_id;
    bool is_program;
  };

  /// `frames` are a real function's, after those of the calls that are inlined there.
  std::uint32_t location_of(std::span<const symbols::Frame> frames, const decode::SampleView* view);
  std::uint64_t function_of(const symbols::Frame& frame, std::string_view file);
  const Mapping& mapping_of(const format::Mmap& map);

  symbols::Symbolizer& symbolizer_;
  symbols::SourceLines lines_;
  StringTable& strings_;
  const format::Metadata* metadata_ = nullptr;
  analysis::SequenceTable stacks_;
  analysis::SequenceTable locations_;
  /// pprof keeps the file with the function, so one that has lines of two files is two functions.
  std::map<std::pair<symbols::FunctionId, std::string_view>, std::uint64_t> functions_;
  /// By path, build id, offset and length.
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint64_t, std::uint64_t>, Mapping>
      mappings_;
  /// The locations and functions so far.
  std::string encoded_;
  std::vector<std::uint32_t> words_;
};

}  // namespace collect::pprof
