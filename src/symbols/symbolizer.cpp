#include "symbols/symbolizer.h"

#include "format/user_state.h"
#include "symbols/places.h"
#include "symbols/unwinder.h"

namespace collect::symbols {

/// Turns one sample after another into frames.
class Symbolizer::Walk {
 public:
  explicit Walk(SymbolOptions options) : files_(std::move(options)), places_(files_) {}

  void begin(const format::Metadata& metadata) {
    metadata_ = &metadata;
    files_.begin(metadata);
    machine_ = find_machine(metadata.architecture);
  }

  Frame leaf(const decode::SampleView& view) {
    enter(view);
    const std::uint64_t ip = view.sample.ip;
    return frame_at(ip, view.sample.in_kernel ? places_.in_kernel(view.tasks, ip) : user(ip));
  }

  std::span<const Frame> stack(const decode::SampleView& view) {
    const perf_event_attr& attr = metadata_->events[view.event].attr;
    frames_.clear();
    if (attr.sample_type & PERF_SAMPLE_CALLCHAIN) {
      enter(view);
      const bool by_branches = (attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0;
      add_chain(view, by_branches);
      if (by_branches || (attr.sample_type & PERF_SAMPLE_STACK_USER)) {
        const format::UserState state = format::user_state_of(view.sample, attr);
        by_branches ? add_branches(state) : add_unwound(state);
      }
    }
    if (frames_.empty()) frames_.push_back(leaf(view));
    return frames_;
  }

  [[nodiscard]] const Places& places() const { return places_; }
  [[nodiscard]] const SymbolFiles& files() const { return files_; }

 private:
  /// A copy of the stack is at most 64 KiB, but wrong tables could go round in it for ever.
  static constexpr std::size_t kMostUnwound = 4096;

  void enter(const decode::SampleView& view) {
    task_ = view.task();
    if (files_.options().live) places_.catch_up(view.sample.stamp.time);
  }

  Place* user(std::uint64_t address, bool after_call = false) {
    if (task_ == nullptr) return nullptr;
    Place* place = places_.in_space(*task_->space, address, after_call);
    if (place != nullptr || !task_->space_before_exec) return place;
    return places_.in_space(*task_->space_before_exec, address, after_call);
  }

  static Frame frame_at(std::uint64_t address, const Place* place) {
    if (place == nullptr) return {address, address};
    return {address, place->file_offset, place->function, place->offset};
  }

  void add(std::uint64_t address, Place* place) {
    const Frame frame = frame_at(address, place);
    if (place != nullptr && files_.options().inlines) {
      for (const FunctionId inner : places_.inlined_at(*place)) {
        frames_.push_back({address, frame.file_offset, inner, frame.offset, true});
      }
    }
    frames_.push_back(frame);
  }

  void add_chain(const decode::SampleView& view, bool without_user_callers) {
    bool after_call = false;
    view.for_each_frame([&](std::uint64_t address, bool in_kernel) {
      // In the kernel, nothing tells a return address from an interrupted instruction.
      if (in_kernel) return add(address, places_.in_kernel(view.tasks, address));
      if (!after_call || !without_user_callers) add(address, user(address, after_call));
      after_call = true;
    });
  }

  void add_branches(const format::UserState& state) {
    for (std::size_t at = 0; at < state.branches.size(); at += sizeof(perf_branch_entry)) {
      const auto call = format::load<std::uint64_t>(&state.branches[at]);
      add(call, user(call));
    }
  }

  void add_unwound(const format::UserState& state) {
    if (state.registers.empty()) return;
    if (machine_ == nullptr || state.abi != PERF_SAMPLE_REGS_ABI_64) {
      return files_.warn("only the stacks of 64-bit x86 and Arm programs are unwound; use -g");
    }
    Unwinder unwinder(*machine_, state);
    for (std::size_t depth = 0; depth < kMostUnwound; ++depth) {
      Place* place = user(unwinder.address());
      if (depth > 0 && (place == nullptr || !place->is_code)) return;
      add(unwinder.address(), place);
      if (!unwinder.step(place != nullptr ? Places::rule_at(*place) : nullptr)) return;
    }
  }

  SymbolFiles files_;
  Places places_;
  const format::Metadata* metadata_ = nullptr;
  const Machine* machine_ = nullptr;
  const tasks::Task* task_ = nullptr;
  std::vector<Frame> frames_;
};

Symbolizer::Symbolizer(SymbolOptions options) : walk_(std::make_unique<Walk>(std::move(options))) {}
Symbolizer::~Symbolizer() = default;

void Symbolizer::begin(const format::Metadata& metadata) { walk_->begin(metadata); }
Frame Symbolizer::leaf(const decode::SampleView& view) { return walk_->leaf(view); }
std::span<const Frame> Symbolizer::stack(const decode::SampleView& view) {
  return walk_->stack(view);
}

const Function& Symbolizer::function(FunctionId id) const {
  return walk_->places().functions()[static_cast<std::size_t>(id)];
}

std::size_t Symbolizer::function_count() const { return walk_->places().functions().size(); }
std::vector<std::string> Symbolizer::warnings() const { return files().warnings(); }
const SymbolFiles& Symbolizer::files() const { return walk_->files(); }

}  // namespace collect::symbols
