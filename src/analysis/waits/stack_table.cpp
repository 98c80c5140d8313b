#include "analysis/waits/stack_table.h"

#include "analysis/waits/stack_meaning.h"

namespace collect::analysis {

std::size_t scheduler_frames_in(std::span<const symbols::Frame> frames,
                                const symbols::Symbolizer& symbolizer) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const symbols::Function& called = symbolizer.function(frames[i].function);
    if (!called.in_kernel && called.resolved) break;
    if (called.name == "__schedule" || called.name == "schedule") count = i + 1;
  }
  return count;
}

StackTable::StackTable(const symbols::Symbolizer& symbolizer) : symbolizer_(symbolizer) {
  add_sample({});
}

StackId StackTable::add_sample(std::span<const symbols::Frame> frames) {
  words_.assign(1, tag_of_frames && !frames.empty() ? tag_of_frames(frames) : 0);
  for (const symbols::Frame& frame : frames) words_.push_back(Call::of(frame).word);
  const StackId id = stacks_.intern(words_);
  kinds_.resize(stacks_.size());
  kind_is_known_.resize(stacks_.size());
  return id;
}

StackId StackTable::add_wait(std::span<const symbols::Frame> frames) {
  frames = frames.subspan(scheduler_frames_in(frames, symbolizer_));
  // A sample whose stack could not be read has one frame, at no address.
  if (frames.size() == 1 && frames[0].function == symbols::Symbolizer::kUnknown) return kNoStack;
  const StackId id = add_sample(frames);
  if (!kind_is_known_[id]) kinds_[id] = wait_kind_of(functions(id));
  kind_is_known_[id] = true;
  return id;
}

std::vector<const symbols::Function*> StackTable::functions(StackId id) const {
  std::vector<const symbols::Function*> list;
  for (const std::uint32_t word : calls(id)) list.push_back(&function({word}));
  return list;
}

}  // namespace collect::analysis
