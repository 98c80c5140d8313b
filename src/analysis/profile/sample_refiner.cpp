#include "analysis/profile/sample_refiner.h"

#include <collect/error.h>
#include <fmt/core.h>

#include <algorithm>

namespace collect::analysis {

bool SampleRefiner::is_needed(const Refinements& refinements, const SortKeys& keys) {
  return !refinements.tasks.allows_all() || !refinements.code.empty() || refinements.needs_parent ||
         refinements.resolved_only || !refinements.ignore_callees.empty() ||
         std::ranges::any_of(keys, is_note);
}

SampleRefiner::SampleRefiner(Refinements refinements, SortKeys keys, bool stacks,
                             symbols::Symbolizer& symbolizer)
    : refinements_(std::move(refinements)),
      keys_(std::move(keys)),
      with_stacks_(stacks),
      symbolizer_(symbolizer),
      code_(refinements_.code, symbolizer) {
  if (refinements_.needs_parent || has_key(SortKey::parent)) parent_.emplace(refinements_.parent);
  if (!refinements_.ignore_callees.empty()) ignore_callees_.emplace(refinements_.ignore_callees);
}

std::optional<std::uint32_t> SampleRefiner::add(Profile& profile, const format::Metadata& metadata,
                                                const decode::SampleView& view, Cpu cpu) {
  if (refinements_.resolved_only && !symbolizer_.function(symbolizer_.leaf(view).function).resolved)
    return std::nullopt;
  const decode::SampleFilter& tasks = refinements_.tasks;
  const bool has_name = tasks.comms.empty() || tasks.comms.contains(view.thread_name());
  if (!has_name || !tasks.allows(view.sample.stamp) || !code_.allows(view)) return pass_over(view);

  if (parent_ || ignore_callees_ || (with_stacks_ && std::ranges::any_of(keys_, is_about_code))) {
    const std::span<const symbols::Frame> stack = symbolizer_.stack(view);
    frames_.assign(stack.begin(), stack.end());
  } else {
    frames_.assign(1, symbolizer_.leaf(view));
  }
  const std::string_view parent = find_parent();
  if (refinements_.needs_parent && parent.empty()) return pass_over(view);
  edit_frames();

  if (has_key(SortKey::cgroup) &&
      (metadata.events[view.event].attr.sample_type & PERF_SAMPLE_CGROUP) == 0) {
    throw UsageError("these samples do not say which cgroup they are from",
                     "record with --all-cgroups");
  }
  const std::string time = has_key(SortKey::time) ? time_text(view.sample.stamp.time) : "";
  const std::string trace =
      has_key(SortKey::trace) ? refinements_.payload_text(metadata, view, symbolizer_) : "";
  return profile.add(view, cpu, frames_,
                     {time, trace, parent.empty() ? "[other]" : parent,
                      has_key(SortKey::cgroup) ? view.cgroup() : "",
                      view.sample.in_kernel ? Profile::kKernelMode : Profile::kUserMode});
}

std::nullopt_t SampleRefiner::pass_over(const decode::SampleView& view) {
  if (refinements_.relative) return std::nullopt;
  if (view.event >= passed_over_.size()) passed_over_.resize(view.event + 1);
  passed_over_[view.event] += {1, view.sample.period};
  return std::nullopt;
}

std::string_view SampleRefiner::find_parent() {
  for (const symbols::Frame& frame : frames_) {
    if (parent_ && parent_->matches(frame.function, symbolizer_))
      return symbolizer_.function(frame.function).name;
  }
  return {};
}

void SampleRefiner::edit_frames() {
  if (ignore_callees_) {
    const auto outermost = std::find_if(frames_.rbegin(), frames_.rend(), [this](const auto& each) {
      return ignore_callees_->matches(each.function, symbolizer_);
    });
    if (outermost != frames_.rend()) frames_.erase(frames_.begin(), std::prev(outermost.base()));
  }
  auto sampled = std::ranges::find(frames_, false, &symbols::Frame::inlined);
  if (sampled == frames_.end()) {
    // A stack that was cut short can end among inlined calls.
    sampled = std::prev(frames_.end());
    sampled->inlined = false;
  }
  if (!with_stacks_) {
    frames_.assign(1, symbols::Frame(*sampled));
  } else if (refinements_.resolved_only) {
    const auto lacks_symbol = [this](const symbols::Frame& frame) {
      return !symbolizer_.function(frame.function).resolved;
    };
    frames_.erase(std::remove_if(std::next(sampled), frames_.end(), lacks_symbol), frames_.end());
  }
}

std::string SampleRefiner::time_text(std::uint64_t time) const {
  constexpr std::uint64_t kSecond = 1'000'000'000;
  time -= time % static_cast<std::uint64_t>(refinements_.time_quantum.count());
  return refinements_.nanoseconds ? fmt::format("{}.{:09}", time / kSecond, time % kSecond)
                                  : fmt::format("{}.{:06}", time / kSecond, time % kSecond / 1000);
}

}  // namespace collect::analysis
