#include "analysis/waits/explanation.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace collect::analysis {
namespace {

/// The time that one thread ran at the end of one path.
struct RunningTime {
  std::vector<CauseTime> parts;
  std::uint64_t ns = 0;
};

/// Divides `running.ns` among its parts by `weight_of(part)`, to the nanosecond.
void share_out(RunningTime& running, auto&& weight_of) {
  double whole = 0;
  for (const CauseTime& part : running.parts) whole += weight_of(part);
  if (whole == 0) return;
  double sum = 0;
  std::uint64_t given = 0;
  for (CauseTime& part : running.parts) {
    sum += weight_of(part);
    const double share = static_cast<double>(running.ns) * (sum / whole);
    const bool is_all = sum == whole || share >= static_cast<double>(running.ns);
    part.ns = (is_all ? running.ns : static_cast<std::uint64_t>(share)) - given;
    given += part.ns;
  }
}

Explanation explain_causes(const Thread& thread, const IdMap<std::uint64_t>& ns_by_cause,
                           const CauseTable& table, const std::map<StackId, double>& own_samples) {
  Explanation result{&thread};
  std::map<std::tuple<PathId, std::uint32_t, bool>, RunningTime> running;
  ns_by_cause.for_each([&](std::uint64_t key, std::uint64_t ns) {
    const Cause cause = Cause::from_key(key);
    result.wall_ns += ns;
    result.ns_by_state[static_cast<std::size_t>(table.own_activity(cause).state)] += ns;
    const Step& end = table.step(cause.end);
    if (end.activity.state != ThreadState::running) return result.causes.push_back({cause, ns});
    RunningTime& sum = running[{cause.path, end.who, end.of_group}];
    sum.parts.push_back({cause, ns});
    sum.ns += ns;
  });
  for (auto& [key, sum] : running) {
    share_out(sum, [&](const CauseTime& part) {
      const StackId stack = table.step(part.cause.end).activity.stack;
      if (stack == kNoStack) return 0.0;
      // The time before a sample is short if the thread had only just arrived, so where the samples
      // have been counted, their number is the fairer weight.
      if (part.cause.path != kNoPath || own_samples.empty()) return static_cast<double>(part.ns);
      const auto counted = own_samples.find(stack);
      return counted != own_samples.end() ? counted->second : 0.0;
    });
    result.causes.insert(result.causes.end(), sum.parts.begin(), sum.parts.end());
  }
  std::erase_if(result.causes, [](const CauseTime& part) { return part.ns == 0; });
  std::ranges::sort(result.causes, [](const CauseTime& a, const CauseTime& b) {
    return a.ns != b.ns ? a.ns > b.ns : a.cause.key() < b.cause.key();
  });
  return result;
}

}  // namespace

Explanation explain_thread(const Thread& thread, const CauseTable& table) {
  std::map<StackId, double> samples;
  thread.occurrences.for_each([&](std::uint64_t key, const Occurrences& each) {
    const Activity activity = Activity::from_key(key);
    if (activity.state == ThreadState::running) {
      samples[activity.stack] = static_cast<double>(each.count);
    }
  });
  Explanation result = explain_causes(thread, thread.ns_by_cause, table, samples);
  result.start_ns = thread.start_ns;
  return result;
}

Explanation explain_span(const Thread& thread, const IdMap<std::uint64_t>& ns_by_cause,
                         const CauseTable& table) {
  return explain_causes(thread, ns_by_cause, table, {});
}

}  // namespace collect::analysis
