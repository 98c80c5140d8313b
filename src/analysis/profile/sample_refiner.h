#pragma once

#include <chrono>
#include <functional>

#include "analysis/profile/function_regex.h"
#include "analysis/profile/profile.h"
#include "symbols/code_filter.h"

namespace collect::analysis {

/// What a profile does to its samples besides adding them up.
struct Refinements {
  /// Samples that these three reject are left out of the rows, but shares are still of all.
  /// Only the filter's processes, threads and names count.
  decode::SampleFilter tasks;
  symbols::CodeChoice code;
  bool needs_parent = false;
  /// Shares are only of the samples that pass those three.
  bool relative = true;

  /// Leaves out the samples and frames that have no symbol.
  bool resolved_only = false;
  /// A stack ends at its outermost function that matches. Empty for none.
  std::string ignore_callees;

  /// For `SortKey::parent`: the innermost function that matches. This default is perf's.
  std::string parent = "^sys_|^do_page_fault";
  /// For `SortKey::time`.
  std::chrono::nanoseconds time_quantum = std::chrono::milliseconds(100);
  bool nanoseconds = false;
  /// For `SortKey::trace`.
  std::function<std::string(const format::Metadata&, const decode::SampleView&,
                            symbols::Symbolizer&)>
      payload_text;
};

/// The slow path into a `Profile`, which applies `Refinements` and makes each sample's notes.
class SampleRefiner {
 public:
  /// Whether a profile with these settings needs one.
  static bool is_needed(const Refinements& refinements, const SortKeys& keys);

  SampleRefiner(Refinements refinements, SortKeys keys, bool stacks,
                symbols::Symbolizer& symbolizer);

  /// Returns what `Profile::add` does, or nothing if the sample is left out.
  std::optional<std::uint32_t> add(Profile& profile, const format::Metadata& metadata,
                                   const decode::SampleView& view, Cpu cpu);
  /// For each event, the samples that are left out but count in the whole. It may be short.
  [[nodiscard]] const std::vector<Tally>& passed_over() const { return passed_over_; }

 private:
  [[nodiscard]] bool has_key(SortKey key) const { return std::ranges::count(keys_, key) != 0; }
  std::nullopt_t pass_over(const decode::SampleView& view);
  /// Empty if no frame in `frames_` matches.
  std::string_view find_parent();
  /// Reduces `frames_` to those that the profile stores.
  void edit_frames();
  [[nodiscard]] std::string time_text(std::uint64_t time) const;

  Refinements refinements_;
  SortKeys keys_;
  bool with_stacks_;
  symbols::Symbolizer& symbolizer_;
  symbols::CodeFilter code_;
  std::optional<FunctionRegex> parent_;
  std::optional<FunctionRegex> ignore_callees_;
  /// The current sample's, innermost first.
  std::vector<symbols::Frame> frames_;
  std::vector<Tally> passed_over_;
};

}  // namespace collect::analysis
