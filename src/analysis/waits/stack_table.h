#pragma once

#include <functional>
#include <span>
#include <vector>

#include "analysis/profile/profile.h"
#include "analysis/profile/sequence_table.h"
#include "analysis/waits/activity.h"
#include "symbols/symbolizer.h"

namespace collect::analysis {

/// How many of a wait's innermost frames are those of tracing and of the scheduler itself.
std::size_t scheduler_frames_in(std::span<const symbols::Frame> frames,
                                const symbols::Symbolizer& symbolizer);

/// The distinct stacks of CPU samples and of waits, and what their functions' names tell.
class StackTable {
 public:
  explicit StackTable(const symbols::Symbolizer& symbolizer);

  /// Stacks of the same functions are one, unless this is set and gives them different numbers, as
  /// for their lines. Its numbers start at 1.
  std::function<std::uint32_t(std::span<const symbols::Frame>)> tag_of_frames;

  /// The frames are innermost first.
  StackId add_sample(std::span<const symbols::Frame> frames);
  /// Leaves out the frames of the scheduler and of tracing, which every wait has.
  StackId add_wait(std::span<const symbols::Frame> frames);

  /// The words of the stack's `Call`s, innermost first.
  [[nodiscard]] SequenceTable::Sequence calls(StackId id) const { return stacks_[id].subspan(1); }
  /// 0 for `kNoStack`.
  [[nodiscard]] std::uint32_t tag(StackId id) const { return stacks_[id].front(); }
  [[nodiscard]] const symbols::Function& function(Call call) const {
    return symbolizer_.function(call.function());
  }
  [[nodiscard]] std::vector<const symbols::Function*> functions(StackId id) const;
  /// For a stack from `add_wait`.
  [[nodiscard]] WaitKind wait_kind(StackId id) const { return kinds_[id]; }

 private:
  const symbols::Symbolizer& symbolizer_;
  SequenceTable stacks_;
  std::vector<WaitKind> kinds_;
  std::vector<bool> kind_is_known_;
  std::vector<std::uint32_t> words_;
};

}  // namespace collect::analysis
