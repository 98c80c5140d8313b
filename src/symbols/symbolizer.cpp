#include "symbols/symbolizer.h"

#include <algorithm>
#include <ctime>
#include <optional>
#include <utility>

#include "format/user_state.h"
#include "symbols/code_locations.h"
#include "symbols/unwinder.h"

namespace collect::symbols {

/// Turns one sample after another into frames. It is apart from `Symbolizer` only to keep libelf
/// and libdw out of that header.
class Symbolizer::Walk {
 public:
  explicit Walk(SymbolOptions options) : files_(std::move(options)), locations_(files_) {}

  void begin(const format::Metadata& metadata) {
    metadata_ = &metadata;
    files_.begin(metadata);
    machine_ = find_machine(metadata.architecture);
    monotonic_ = std::ranges::all_of(metadata.events, [](const format::EventDescription& event) {
      return event.attr.use_clockid && event.attr.clockid == CLOCK_MONOTONIC;
    });
  }

  Frame leaf(const decode::SampleView& view) {
    enter(view);
    const std::uint64_t ip = view.sample.ip;
    return frame_at(ip, view.sample.in_kernel ? locations_.in_kernel(view.tasks, ip) : user(ip));
  }

  std::span<const Frame> stack(const decode::SampleView& view) {
    const perf_event_attr& attr = metadata_->events[view.event].attr;
    frames_.clear();
    // perf's offcpu-time has a call chain that its attr does not declare.
    if ((attr.sample_type & PERF_SAMPLE_CALLCHAIN) || !view.sample.callchain.empty()) {
      enter(view);
      const bool by_branches = (attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0;
      add_chain(view, attr, by_branches);
      if (by_branches || (attr.sample_type & PERF_SAMPLE_STACK_USER)) {
        const format::UserState state = format::user_state_of(view.sample, attr);
        by_branches ? add_branches(state) : add_unwound(state);
      }
    }
    if (frames_.empty()) frames_.push_back(leaf(view));
    if (const std::size_t most = files_.options().max_stack; most != 0) keep_innermost(most);
    return frames_;
  }

  FunctionId label(const std::string& text) {
    return locations_.intern({text, kFileOfLabels, true});
  }

  [[nodiscard]] const CodeLocations& locations() const { return locations_; }
  [[nodiscard]] const SymbolFiles& files() const { return files_; }

 private:
  /// A copy of the stack is at most 64 KiB, but wrong tables could go round in it for ever.
  static constexpr std::size_t kMostUnwound = 4096;

  void enter(const decode::SampleView& view) {
    task_ = view.task();
    locations_.set_time(monotonic_ ? std::optional(view.sample.stamp.time) : std::nullopt);
    if (files_.options().live) locations_.catch_up(view.sample.stamp.time);
  }

  CodeLocation* user(std::uint64_t address, bool after_call = false) {
    if (task_ == nullptr) return nullptr;
    CodeLocation* location = locations_.in_space(*task_->space, address, after_call);
    if (location != nullptr || !task_->space_before_exec) return location;
    return locations_.in_space(*task_->space_before_exec, address, after_call);
  }

  static Frame frame_at(std::uint64_t address, const CodeLocation* location) {
    if (location == nullptr) return {address, address};
    return {.address = address,
            .file_offset = location->file_offset,
            .function = location->function,
            .offset = location->offset,
            .code = location->code};
  }

  void add(std::uint64_t address, CodeLocation* location) {
    Frame frame = frame_at(address, location);
    if (location != nullptr && files_.options().inlines) {
      for (const FunctionId inner : locations_.inlined_at(*location)) {
        frames_.push_back(
            {address, frame.file_offset, inner, frame.offset, true, frame.depth++, frame.code});
      }
    }
    frames_.push_back(frame);
  }

  void keep_innermost(std::size_t count) {
    std::size_t kept = 0;
    for (; kept < frames_.size() && count != 0; ++kept) count -= frames_[kept].inlined ? 0U : 1U;
    frames_.resize(kept);
  }

  /// The highest address in the task's maps.
  [[nodiscard]] std::uint64_t highest_mapped() const {
    std::uint64_t highest = 0;
    if (task_ == nullptr) return highest;
    for (const auto* space : {task_->space.get(), task_->space_before_exec.get()}) {
      if (space == nullptr || space->maps.empty()) continue;
      const format::Mmap& last = *space->maps.rbegin()->second;
      highest = std::max(highest, last.start + last.length - 1);
    }
    return highest;
  }

  /// On arm64, the caller of a function that has not saved its link register. `location` is where
  /// the task was in user mode.
  std::optional<std::uint64_t> caller_by_link_register(const decode::SampleView& view,
                                                       const perf_event_attr& attr,
                                                       CodeLocation* location) {
    if (machine_ == nullptr || !machine_->link_register || location == nullptr ||
        !(attr.sample_type & PERF_SAMPLE_REGS_USER) ||
        (attr.sample_type & PERF_SAMPLE_STACK_USER)) {
      return std::nullopt;
    }
    const format::UserState state = format::user_state_of(view.sample, attr);
    const UnwindRule* rule =
        state.abi == PERF_SAMPLE_REGS_ABI_64 ? CodeLocations::rule_at(*location) : nullptr;
    if (rule == nullptr) return std::nullopt;
    return Unwinder(*machine_, state, highest_mapped()).unsaved_return_address(*rule);
  }

  void add_chain(const decode::SampleView& view, const perf_event_attr& attr,
                 bool without_user_callers) {
    bool after_call = false;
    std::optional<std::uint64_t> added_caller;
    view.for_each_frame([&](std::uint64_t address, bool in_kernel) {
      // In the kernel, nothing tells a return address from an interrupted instruction.
      if (in_kernel) return add(address, locations_.in_kernel(view.tasks, address));
      if (std::exchange(after_call, true)) {
        // The chain has that caller already if the unwind table lags behind the function's code.
        const bool repeats = std::exchange(added_caller, std::nullopt) == address;
        if (!without_user_callers && !repeats) add(address, user(address, true));
        return;
      }
      CodeLocation* location = user(address);
      add(address, location);
      if (!without_user_callers) added_caller = caller_by_link_register(view, attr, location);
      if (added_caller) add(*added_caller, user(*added_caller, true));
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
      return files_.warn(
          "only the stacks of 64-bit x86 and Arm programs are unwound; use "
          "`CallGraph::Mode::frame_pointer`");
    }
    Unwinder unwinder(*machine_, state, highest_mapped());
    for (std::size_t depth = 0; depth < kMostUnwound; ++depth) {
      CodeLocation* location = user(unwinder.address());
      if (depth > 0 && (location == nullptr || !location->is_code)) return;
      add(unwinder.address(), location);
      if (!unwinder.step(location != nullptr ? CodeLocations::rule_at(*location) : nullptr)) return;
    }
  }

  SymbolFiles files_;
  CodeLocations locations_;
  const format::Metadata* metadata_ = nullptr;
  const Machine* machine_ = nullptr;
  bool monotonic_ = false;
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

FunctionId Symbolizer::label(const std::string& text) { return walk_->label(text); }

const Function& Symbolizer::function(FunctionId id) const {
  return walk_->locations().functions()[static_cast<std::size_t>(id)];
}

std::size_t Symbolizer::function_count() const { return walk_->locations().functions().size(); }
CodeAddress Symbolizer::code(CodeId id) const { return walk_->locations().code(id); }
std::vector<std::string> Symbolizer::warnings() const { return files().warnings(); }
const SymbolFiles& Symbolizer::files() const { return walk_->files(); }

}  // namespace collect::symbols
