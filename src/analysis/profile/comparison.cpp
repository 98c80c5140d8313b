#include "analysis/profile/comparison.h"

#include <collect/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/profile/function_pattern.h"
#include "analysis/profile/row_numbers.h"
#include "decode/off_cpu_time.h"
#include "os/text.h"

namespace collect::analysis {
namespace {

/// Before and after.
using WeightPair = std::array<Weight, 2>;

/// The name by which a function is matched. An address means nothing in another build, so all of a
/// file's code that has no symbol counts as one function.
std::string name_across_builds(const symbols::Function& function) {
  if (function.resolved || function.dso == function.name) {
    const std::string_view name = without_clone_suffix(function.name);
    // Such as "memcpy@@GLIBC_2.14", which depends on whether debug symbols were found.
    const std::size_t version =
        name.find_last_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.@") + 1;
    return std::string(name.substr(0, name.find('@', std::max<std::size_t>(version, 1))));
  }
  const std::string file = function.dso.substr(function.dso.rfind('/') + 1);
  const bool is_jit_map = file.starts_with("perf-") && file.ends_with(".map");
  return fmt::format("[unknown in {}]", is_jit_map ? "generated code" : file);
}

/// Adds the entries of two profiles up, under labels that both share.
class Comparer {
 public:
  explicit Comparer(const CompareOptions& options) : options_(options) { frame_named("all", ""); }

  /// `side` is 0 for the first recording, and 1 for the second. Its weights are multiplied by
  /// `scale`.
  void add(const Compared& compared, std::size_t event, std::size_t side, double scale) {
    const Profile& profile = compared.findings.profile;
    RowNumbers numbers(profile, options_.keys);
    std::vector<RowSum*> row_of_number;
    frame_of_call_.assign(profile.call_limit(), 0);
    for (std::size_t index = 0; index < profile.entries().size(); ++index) {
      const Profile::Entry& entry = profile.entries()[index];
      const Profile::Origin origin = profile.origin(entry.origin);
      if (origin.event != event) continue;
      const Weight weight{static_cast<double>(entry.tally.period) * scale,
                          compared.squares[index] * scale * scale};
      const SequenceTable::Sequence stack = profile.stack(entry.stack);
      const std::uint32_t sampled = sampled_call(stack).word;
      nodes_[0].total.at(side) += weight;
      if (!profile.function({sampled}).resolved) unnamed_.at(side) += weight.sum;
      for (const std::uint32_t word :
           options_.totals ? stack : SequenceTable::Sequence(&sampled, 1)) {
        const std::uint32_t number = numbers.of(entry.origin, {word});
        if (number == row_of_number.size())
          row_of_number.push_back(&rows_[labels_of(profile, origin, {word})]);
        RowSum& row = *row_of_number[number];
        // Recursion must not add an entry twice.
        const std::pair here(side, index);
        if (std::exchange(row.last_entry, here) != here) row.weights.at(side) += weight;
      }
      if (options_.with_tree) add_stack(profile, origin, stack, side, weight);
    }
  }

  /// The percentage of one recording whose sampled function has no name.
  [[nodiscard]] double unnamed_percent(std::size_t side) const {
    return unnamed_.at(side) == 0 ? 0 : 100 * unnamed_.at(side) / nodes_[0].total.at(side).sum;
  }

  void finish(Comparison& comparison) && {
    const auto& [before, after] = nodes_[0].total;
    const double tolerance = options_.tolerance_percent / 100;
    const NoiseModel of_rows(before, after, rows_.size() + 1, tolerance);
    comparison.total = of_rows.compare(before, after);
    for (const auto& [labels, row] : rows_) {
      comparison.rows.push_back({labels, of_rows.compare(row.weights[0], row.weights[1])});
    }
    std::ranges::stable_sort(comparison.rows, std::greater(), [](const Comparison::Row& row) {
      return std::pair(std::abs(row.change.difference()), row.change.after);
    });
    const NoiseModel of_nodes(before, after, nodes_.size(), tolerance);
    for (const NodeSum& node : nodes_) {
      comparison.nodes.push_back(
          {node.parent, node.frame, of_nodes.compare(node.total[0], node.total[1]), node.self});
    }
    comparison.frames = std::move(frames_);
  }

 private:
  struct RowSum {
    WeightPair weights;
    std::optional<std::pair<std::size_t, std::size_t>> last_entry;
  };
  struct NodeSum {
    std::uint32_t parent = 0;
    std::uint32_t frame = 0;
    WeightPair total{};
    std::array<double, 2> self{};
  };

  [[nodiscard]] std::vector<std::string> labels_of(const Profile& profile,
                                                   const Profile::Origin& origin, Call call) const {
    std::vector<std::string> labels;
    for (const SortKey key : options_.keys) {
      // A function may be inlined in one build only, so that is no part of its label.
      labels.push_back(key == SortKey::sym ? name_across_builds(profile.function(call))
                                           : profile.label(key, origin, call));
    }
    return labels;
  }

  std::uint32_t frame_named(std::string name, std::string_view dso) {
    // The root's frame is not in the map, so a function can have the same name.
    const auto next = static_cast<std::uint32_t>(frames_.size());
    const std::uint32_t frame = next == 0 ? 0 : frame_ids_.try_emplace(name, next).first->second;
    if (frame == next) frames_.push_back({std::move(name), std::string(dso)});
    return frame;
  }

  void add_stack(const Profile& profile, const Profile::Origin& origin,
                 SequenceTable::Sequence stack, std::size_t side, Weight weight) {
    std::uint32_t node = 0;
    const auto descend = [&](std::uint32_t frame) {
      const std::uint32_t child = 1 + children_.intern(std::array{node, frame});
      if (child == nodes_.size()) nodes_.push_back({node, frame});
      nodes_[node = child].total.at(side) += weight;
    };
    if (std::ranges::count(options_.keys, SortKey::comm) != 0)
      descend(frame_named(std::string(origin.comm), ""));
    for (const std::uint32_t word : stack) {
      const symbols::Function& function = profile.function({word});
      std::uint32_t& frame = frame_of_call_[word];
      if (frame == 0) frame = frame_named(name_across_builds(function), function.dso);
      descend(frame);
    }
    if (!origin.state.empty()) descend(frame_named(fmt::format("[{}]", origin.state), ""));
    nodes_[node].self.at(side) += weight.sum;
  }

  const CompareOptions& options_;
  std::map<std::vector<std::string>, RowSum> rows_;
  std::array<double, 2> unnamed_{};
  std::vector<Comparison::Frame> frames_;
  std::map<std::string, std::uint32_t> frame_ids_;
  /// For the profile that is being added; 0 until a call is first met.
  std::vector<std::uint32_t> frame_of_call_;
  std::vector<NodeSum> nodes_{1};
  /// Numbers each pair of a parent and a frame. The pair's node has the next higher number.
  SequenceTable children_;
};

/// "cycles:u" is "cycles", but "sched:sched_switch" keeps its second part.
std::string_view without_modifiers(std::string_view event) {
  const std::size_t last = event.find_last_not_of("ukhIGHpPSDWe");
  if (last == std::string_view::npos) return event;
  return event.substr(0, event[last] == ':' ? last : event[last] == '/' ? last + 1 : event.size());
}

std::optional<std::size_t> event_like(const Findings& findings, std::string_view name) {
  std::optional<std::size_t> similar;
  for (std::size_t event = 0; event < findings.wanted.size(); ++event) {
    if (!findings.wanted[event]) continue;
    const std::string& known = findings.metadata.events[event].name;
    if (known == name) return event;
    if (!similar && without_modifiers(known) == without_modifiers(name)) similar = event;
  }
  return similar;
}

std::string event_names(const Findings& findings) {
  std::vector<std::string> names;
  for (const std::size_t event : findings.events())
    names.push_back(findings.metadata.events[event].name);
  return os::printable(os::join(names, ", "));
}

Comparison compare_event(const std::array<const Compared*, 2>& sides,
                         std::array<std::size_t, 2> events, const CompareOptions& options,
                         std::vector<std::string>& warnings) {
  const Findings& after = sides[1]->findings;
  const format::EventDescription& described = after.metadata.events[events[1]];
  Comparison comparison{described.name, after.is_in_nanoseconds(events[1])};
  const std::array totals{sides[0]->findings.profile.total(events[0]),
                          after.profile.total(events[1])};
  const bool scales = options.normalize && totals[0].period != 0 && totals[1].period != 0;
  const std::array scale{
      scales ? static_cast<double>(totals[1].period) / static_cast<double>(totals[0].period) : 1,
      1.0};

  Comparer comparer(options);
  std::optional<double> finest;
  for (const std::size_t side : {0U, 1U}) {
    comparer.add(*sides.at(side), events.at(side), side, scale.at(side));
    const auto [samples, period] = totals.at(side);
    if (after.is_wall_time || period == 0) continue;
    comparison.samples.at(side) = samples;
    const double mean = scale.at(side) * static_cast<double>(period) / static_cast<double>(samples);
    finest = std::min(finest.value_or(mean), mean);
  }
  comparison.unit =
      after.is_wall_time || decode::is_off_cpu_time(described) ? 1000 : finest.value_or(1);
  constexpr double kNotablePoints = 10;
  if (std::abs(comparer.unnamed_percent(0) - comparer.unnamed_percent(1)) > kNotablePoints) {
    warnings.push_back(fmt::format(
        "{:.0f}% of {} has no function's name before, and {:.0f}% after; a function that lacks its "
        "name on one side seems to be new or gone",
        comparer.unnamed_percent(0), os::quote(described.name), comparer.unnamed_percent(1)));
  }
  std::move(comparer).finish(comparison);
  return comparison;
}

}  // namespace

std::vector<double> squares_of_wall_time(const Profile& profile, const format::Metadata& recorded) {
  // Blocked time is measured and not sampled, but timers and wake-ups are late by about this much.
  constexpr double kJitterNs = 250'000;
  double period_ns = 4 * kJitterNs;
  for (const format::EventDescription& event : recorded.events) {
    const auto rate = static_cast<double>(event.attr.sample_period);
    if (event.attr.freq != 0 && rate != 0 && event.attr.type != PERF_TYPE_TRACEPOINT) {
      period_ns = std::max(period_ns, 1e9 / rate);
    } else if (counts_nanoseconds(event.attr)) {
      period_ns = std::max(period_ns, rate);
    }
  }
  std::vector<double> squares;
  for (const Profile::Entry& entry : profile.entries()) {
    const bool is_blocked = profile.origin(entry.origin).state.starts_with("blocked");
    squares.push_back(static_cast<double>(entry.tally.period) *
                      (is_blocked ? kJitterNs : period_ns));
  }
  return squares;
}

Comparisons compare(const Compared& before, const Compared& after, const CompareOptions& options) {
  Comparisons all;
  std::vector<std::array<std::size_t, 2>> pairs;
  for (const bool from_after : {true, false}) {
    const Findings& own = (from_after ? after : before).findings;
    const Findings& other = (from_after ? before : after).findings;
    for (const std::size_t event : own.events()) {
      const auto is_paired = [&](const auto& pair) { return pair[from_after ? 1 : 0] == event; };
      if (std::ranges::any_of(pairs, is_paired)) continue;
      const std::string& name = own.metadata.events[event].name;
      const std::optional<std::size_t> match = event_like(other, name);
      if (!match) {
        all.warnings.push_back(fmt::format("only the {} recording has {}",
                                           from_after ? "second" : "first", os::quote(name)));
        continue;
      }
      pairs.push_back(from_after ? std::array{*match, event} : std::array{event, *match});
      if (const std::string& matched = other.metadata.events[*match].name; matched != name) {
        all.warnings.push_back(fmt::format("{} is compared with {}, which may count other code",
                                           os::quote(name), os::quote(matched)));
      }
    }
  }
  if (pairs.empty()) {
    throw UsageError(
        fmt::format("the recordings have no event in common: the first has {}, and the second {}",
                    event_names(before.findings), event_names(after.findings)),
        "record both with the same event");
  }
  for (const auto& pair : pairs)
    all.events.push_back(compare_event({&before, &after}, pair, options, all.warnings));
  return all;
}

}  // namespace collect::analysis
