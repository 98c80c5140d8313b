#include "analysis/waits/wait_summary.h"

#include <algorithm>
#include <functional>
#include <set>
#include <tuple>

#include "analysis/waits/stack_meaning.h"

namespace collect::analysis {
namespace {

using Doing = WaitSummary::Doing;

/// Adds up reasons that have the same waker and the same `doing`.
class ReasonSum {
 public:
  void add(const WaitSummary::Reason& reason) {
    ns_ += reason.ns;
    if (reason.ns > greatest_.ns) greatest_ = reason;
    for (const WaitSummary::Competitor& each : reason.competitors) {
      ns_by_competitor_[each.name][each.place] += each.ns;
    }
  }

  [[nodiscard]] WaitSummary::Reason total() const {
    WaitSummary::Reason sum{greatest_.waker, greatest_.doing, {}, greatest_.through, ns_};
    for (const auto& [name, places] : ns_by_competitor_) {
      WaitSummary::Competitor competitor{name};
      std::uint64_t longest = 0;
      for (const auto& [place, ns] : places) {
        competitor.ns += ns;
        if (ns > longest) competitor.place = place;
        longest = std::max(longest, ns);
      }
      sum.competitors.push_back(std::move(competitor));
    }
    std::ranges::stable_sort(sum.competitors, std::greater(), &WaitSummary::Competitor::ns);
    return sum;
  }

 private:
  std::uint64_t ns_ = 0;
  WaitSummary::Reason greatest_;
  std::map<std::string, std::map<std::vector<std::string>, std::uint64_t>> ns_by_competitor_;
};

/// Turns causes into the lines of one summary after another.
class SummaryMaker {
 public:
  explicit SummaryMaker(const WaitReader& reader)
      : threads_(reader.model().threads()),
        causes_(reader.model().causes()),
        stacks_(reader.stacks()) {}

  void add(const Explanation& explanation) {
    // Most causes differ only in their last thread, so they are added up before any text is made.
    for (const auto& [cause, ns] : explanation.causes) {
      const Step& end = causes_.step(cause.end);
      const std::uint32_t group = end.of_group ? end.who : threads_.all()[end.who].group;
      ns_by_cause_[{cause.path, group, end.activity.key()}] += ns;
    }
  }
  void add_waits_of(const Thread& thread) {
    thread.occurrences.for_each([this](std::uint64_t key, const Occurrences& each) {
      const Activity activity = Activity::from_key(key);
      if (activity.state != ThreadState::blocked) return;
      Occurrences& sum = waits_[line_key_of(activity)];
      sum.count += each.count;
      sum.long_waits_ns += each.long_waits_ns;
      sum.longest_ns = std::max(sum.longest_ns, each.longest_ns);
    });
  }

  /// Returns the lines of all that was added, longest first, and starts afresh.
  std::vector<WaitSummary::Line> take_lines() {
    std::map<Doing, std::map<std::pair<std::string, Doing>, ReasonSum>> sums;
    for (const auto& [key, ns] : std::exchange(ns_by_cause_, {})) {
      const auto& [path, group, activity] = key;
      std::vector<Step> steps = causes_.steps(path);
      steps.push_back({group, true, Activity::from_key(activity)});
      WaitSummary::Reason reason = reason_of(steps, ns);
      sums[line_key_of(steps[0].activity)][{reason.waker, reason.doing}].add(reason);
    }
    std::vector<WaitSummary::Line> lines;
    for (const auto& [doing, reasons] : sums) {
      WaitSummary::Line& line = lines.emplace_back(WaitSummary::Line{doing, 0, waits_[doing]});
      for (const auto& [key, sum] : reasons) line.ns += line.reasons.emplace_back(sum.total()).ns;
      std::ranges::stable_sort(line.reasons, std::greater(), &WaitSummary::Reason::ns);
    }
    waits_.clear();
    std::ranges::stable_sort(lines, std::greater(), &WaitSummary::Line::ns);
    return lines;
  }

 private:
  Doing doing_of(const Activity& activity) {
    const auto [found, is_new] = places_.try_emplace({activity.stack, activity.kind});
    if (is_new) found->second = place_of(stacks_.functions(activity.stack), activity.kind);
    Doing doing{activity.state, activity.kind, activity.end, found->second};
    // Running code has far more stacks than waits have, and would fall into many small parts.
    constexpr std::size_t kNamesOfRunningCode = 2;
    if (activity.state == ThreadState::running && doing.place.size() > kNamesOfRunningCode) {
      doing.place.resize(kNamesOfRunningCode);
    }
    if (activity.state == ThreadState::runnable) doing.place.clear();
    if (activity.end == WaitEnd::idle_cpu) return {activity.state, WaitKind::other, activity.end};
    return doing;
  }
  Doing line_key_of(const Activity& own) {
    const bool has_place = own.state == ThreadState::blocked && own.kind != WaitKind::cpu_limit;
    return doing_of({own.state, own.kind, WaitEnd::none, has_place ? own.stack : kNoStack});
  }

  /// `steps` go from the thread itself to the end of its cause.
  WaitSummary::Reason reason_of(std::span<const Step> steps, std::uint64_t ns) {
    WaitSummary::Reason reason{.doing = doing_of(steps.back().activity), .ns = ns};
    if (steps.size() > 1 && steps[steps.size() - 2].activity.state == ThreadState::runnable) {
      reason.competitors.push_back({label_of(steps.back()), ns, reason.doing.place});
      reason.doing = {ThreadState::runnable};
      steps = steps.first(steps.size() - 1);
    }
    if (steps.size() == 1) return reason;
    reason.waker = label_of(steps.back());
    for (const Step& step : steps.subspan(1, steps.size() - 2)) {
      std::string name = label_of(step);
      if (name != reason.waker && std::ranges::count(reason.through, name) == 0) {
        reason.through.push_back(std::move(name));
      }
    }
    return reason;
  }
  [[nodiscard]] std::string label_of(const Step& step) const {
    const std::string_view name = name_in(threads_, step);
    return std::string(name.empty() ? "an unnamed thread" : name);
  }

  const ThreadTable& threads_;
  const CauseTable& causes_;
  const StackTable& stacks_;
  /// By the path, and the group and the activity of the end.
  std::map<std::tuple<PathId, std::uint32_t, std::uint64_t>, std::uint64_t> ns_by_cause_;
  std::map<Doing, Occurrences> waits_;
  std::map<std::pair<StackId, WaitKind>, std::vector<std::string>> places_;
};

bool is_one_of(WaitKind kind, std::initializer_list<WaitKind> kinds) {
  return std::ranges::count(kinds, kind) != 0;
}

/// Whether this part of a wait held no work up. `shown` has the names of the chosen groups.
bool is_wait_for_work(const WaitSummary::Line& line, const WaitSummary::Reason& reason,
                      const std::set<std::string>& shown) {
  using enum WaitKind;
  const Doing& end = reason.doing;
  const bool has_waker = !reason.waker.empty();
  const bool nobody_worked = end.state == ThreadState::blocked &&
                             is_one_of(end.kind, {sleep, poll, condition, idle, other});
  const bool is_long = line.waits.long_waits_ns > line.ns / 2;
  switch (line.doing.kind) {
    // A supervisor polls until one of its workers exits, and their work has rows of its own.
    case poll: return nobody_worked || (is_long && shown.contains(reason.waker));
    case condition: return nobody_worked;
    case network_or_pipe:
    case sleep:
    case child: return !has_waker && end.end == WaitEnd::still_waiting;
    // With no stack to go by, only a wait that no thread ended, or a very long one, is idle.
    case other:
      return nobody_worked && (is_long || (!has_waker && end.end != WaitEnd::not_recorded));
    default: return line.doing.kind == idle;
  }
}

bool is_idle(const WaitSummary::Line& line, const std::set<std::string>& shown) {
  if (line.doing.state != ThreadState::blocked) return false;
  std::uint64_t ns = 0;
  for (const WaitSummary::Reason& reason : line.reasons) {
    if (is_wait_for_work(line, reason, shown)) ns += reason.ns;
  }
  return ns > line.ns / 2;
}

std::uint64_t sum_of_lines(const std::vector<WaitSummary::Line>& lines, auto&& counts) {
  std::uint64_t sum = 0;
  for (const WaitSummary::Line& line : lines) sum += counts(line.doing) ? line.ns : 0;
  return sum;
}

/// A parent that waits for its children, or a thread that sleeps, is rarely what a reader seeks.
std::uint64_t interest_of(const WaitSummary& summary) {
  const auto is_routine = [](const Doing& doing) {
    return doing.state == ThreadState::unknown ||
           is_one_of(doing.kind, {WaitKind::child, WaitKind::sleep});
  };
  return summary.ns() - sum_of_lines(summary.lines, is_routine) / 10 * 9;
}

}  // namespace

std::uint64_t WaitSummary::ns() const {
  return sum_of_lines(lines, [](const Doing&) { return true; });
}

std::uint64_t WaitSummary::ns_in(ThreadState state) const {
  return sum_of_lines(lines, [state](const Doing& doing) { return doing.state == state; });
}

std::uint64_t WaitSummary::idle_ns() const {
  return sum_of_lines(idle_lines, [](const Doing&) { return true; });
}

std::map<WaitKind, std::uint64_t> WaitSummary::blocked_ns_by_kind() const {
  std::map<WaitKind, std::uint64_t> sums;
  for (const Line& line : lines) {
    if (line.doing.state == ThreadState::blocked) sums[line.doing.kind] += line.ns;
  }
  return sums;
}

std::string_view name_in(const ThreadTable& threads, const Step& step) {
  return step.of_group ? threads.group(step.who).name : threads.all()[step.who].name();
}

std::vector<WaitSummary> summarize_threads(const WaitReader& reader) {
  std::map<std::uint32_t, std::vector<const Thread*>> groups;
  for (const Thread* thread : reader.chosen_threads()) groups[thread->group].push_back(thread);
  std::set<std::string> shown;
  for (const auto& [group, threads] : groups)
    shown.insert(reader.model().threads().group(group).name);
  SummaryMaker maker(reader);
  std::vector<WaitSummary> summaries;
  for (const auto& [group, threads] : groups) {
    for (const Thread* thread : threads) {
      maker.add(explain_thread(*thread, reader.model().causes()));
      maker.add_waits_of(*thread);
    }
    const bool share_a_name = std::ranges::all_of(
        threads,
        [first = threads[0]](const Thread* each) { return each->name() == first->name(); });
    WaitSummary summary{
        share_a_name ? std::string(threads[0]->name()) : reader.model().threads().group(group).name,
        threads.size(), threads[0]};
    for (WaitSummary::Line& line : maker.take_lines()) {
      (is_idle(line, shown) ? summary.idle_lines : summary.lines).push_back(std::move(line));
    }
    summaries.push_back(std::move(summary));
  }
  std::ranges::stable_sort(summaries, std::greater(), interest_of);
  return summaries;
}

WaitSummary summarize_span(const WaitReader& reader, const Explanation& span) {
  SummaryMaker maker(reader);
  maker.add(span);
  return {std::string(span.thread->name()), 1, span.thread, maker.take_lines()};
}

}  // namespace collect::analysis
