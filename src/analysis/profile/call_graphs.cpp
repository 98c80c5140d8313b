#include "analysis/profile/call_graphs.h"

#include <algorithm>

#include "analysis/profile/row_numbers.h"

namespace collect::analysis {
namespace {

/// A position in the stack of one entry of the profile.
struct StackCursor {
  std::uint32_t entry;
  std::int32_t at;
  /// Stands for the label of the call there, once the cursor has moved.
  std::uint32_t label = UINT32_MAX;
};
using StackCursors = std::vector<StackCursor>;

/// Makes trees by moving cursors along their stacks, and dividing them by the calls that they
/// reach. So a branch that is too light is never made.
class TreeMaker {
 public:
  static constexpr int kOutwards = -1;
  static constexpr int kInwards = 1;

  TreeMaker(const Profile& profile, std::uint64_t whole, const GraphOptions& options)
      : profile_(profile),
        labels_(profile, profile.sites() != nullptr ? SortKeys{SortKey::sym, SortKey::srcline}
                                                    : SortKeys{SortKey::dso, SortKey::sym}),
        whole_(whole),
        options_(options) {}

  GraphTree make(StackCursors cursors, int step, std::uint32_t most_depth) {
    for (StackCursor& cursor : cursors) {
      if (is_in_stack(cursor)) cursor.label = label_at(cursor);
    }
    GraphTree tree;
    std::vector<Pending> pending;
    divide(cursors, step, 0, pending);
    while (!pending.empty()) {
      const Pending next = pending.back();
      pending.pop_back();
      tree.push_back(next.node);
      if (next.node.depth < most_depth) divide(next.cursors, step, next.node.depth + 1, pending);
    }
    return tree;
  }

  /// Each chain starts with the call that its cursor is at, or else with the next one.
  std::vector<CallChain> make_chains(const StackCursors& cursors, int step) {
    SequenceTable ids;
    std::vector<CallChain> chains;
    std::vector<std::uint32_t> labels;
    std::vector<Call> calls;
    for (StackCursor cursor : cursors) {
      labels.clear();
      calls.clear();
      if (!is_in_stack(cursor)) cursor.at += step;
      for (; is_in_stack(cursor); cursor.at += step) {
        labels.push_back(label_at(cursor));
        calls.push_back(call_at(cursor));
      }
      const std::uint32_t id = ids.intern(labels);
      if (id == chains.size()) chains.push_back({calls, {}});
      chains[id].tally += tally_of(cursor);
    }
    std::erase_if(chains, [&](const CallChain& chain) { return is_light(chain.tally, whole_); });
    std::stable_sort(chains.begin(), chains.end(),
                     [](const auto& a, const auto& b) { return a.tally.period > b.tally.period; });
    chains.resize(branches_among(chains.size()));
    return chains;
  }

 private:
  struct Pending {
    GraphNode node;
    std::span<StackCursor> cursors;
  };

  [[nodiscard]] SequenceTable::Sequence stack_of(const StackCursor& cursor) const {
    return profile_.stack(profile_.entries()[cursor.entry].stack);
  }
  [[nodiscard]] bool is_in_stack(const StackCursor& cursor) const {
    return cursor.at >= 0 && static_cast<std::size_t>(cursor.at) < stack_of(cursor).size();
  }
  [[nodiscard]] Call call_at(const StackCursor& cursor) const {
    return {stack_of(cursor)[static_cast<std::size_t>(cursor.at)]};
  }
  [[nodiscard]] const Tally& tally_of(const StackCursor& cursor) const {
    return profile_.entries()[cursor.entry].tally;
  }
  [[nodiscard]] bool is_light(const Tally& tally, std::uint64_t whole) const {
    return static_cast<double>(tally.period) <
           static_cast<double>(whole) * options_.least_percent / 100;
  }
  [[nodiscard]] std::size_t branches_among(std::size_t count) const {
    return options_.most_branches == 0 ? count : std::min(count, options_.most_branches);
  }
  std::uint32_t label_at(const StackCursor& cursor) { return labels_.of(0, call_at(cursor)); }

  /// Adds the branches that the cursors' next calls make to `pending`, the heaviest last.
  void divide(std::span<StackCursor> cursors, int step, std::uint32_t depth,
              std::vector<Pending>& pending) {
    Tally parent;
    for (StackCursor& cursor : cursors) {
      parent += tally_of(cursor);
      do {
        cursor.at += step;
      } while (is_in_stack(cursor) && label_at(cursor) == cursor.label);
      cursor.label = is_in_stack(cursor) ? label_at(cursor) : UINT32_MAX;
    }
    const bool is_fractal = options_.layout == GraphOptions::Layout::fractal;
    std::ranges::sort(cursors, {}, &StackCursor::label);
    const auto first = static_cast<std::ptrdiff_t>(pending.size());
    while (!cursors.empty() && cursors[0].label != UINT32_MAX) {
      Tally tally;
      std::size_t count = 0;
      for (; count < cursors.size() && cursors[count].label == cursors[0].label; ++count) {
        tally += tally_of(cursors[count]);
      }
      if (!is_light(tally, is_fractal ? parent.period : whole_)) {
        pending.push_back({{call_at(cursors[0]), depth, tally}, cursors.first(count)});
      }
      cursors = cursors.subspan(count);
    }
    std::stable_sort(pending.begin() + first, pending.end(), [](const auto& a, const auto& b) {
      return a.node.tally.period < b.node.tally.period;
    });
    const std::size_t kept = branches_among(pending.size() - static_cast<std::size_t>(first));
    pending.erase(pending.begin() + first, pending.end() - static_cast<std::ptrdiff_t>(kept));
  }

  const Profile& profile_;
  RowNumbers labels_;
  std::uint64_t whole_;
  GraphOptions options_;
};

/// Where the trees of one row start, in each stack that they are made of.
struct TreeStarts {
  StackCursors outermost;
  StackCursors innermost;
};

std::vector<TreeStarts> find_tree_starts(const Profile& profile, const GraphedRows& graphed,
                                         bool around_rows) {
  const std::span<const Profile::Row> rows = graphed.rows;
  // These rows are numbered first, so their numbers are their indices.
  RowNumbers numbers(profile, graphed.keys);
  for (const Profile::Row& row : rows) numbers.of(row.origin, row.call);
  std::vector<TreeStarts> starts(rows.size());
  for (std::uint32_t index = 0; index < profile.entries().size(); ++index) {
    const Profile::Entry& entry = profile.entries()[index];
    if (profile.origin(entry.origin).event != graphed.event) continue;
    const SequenceTable::Sequence stack = profile.stack(entry.stack);
    const auto add = [&](Call call, std::int32_t outermost, std::int32_t innermost) {
      if (!graphed.calls.shows(call)) return;
      const std::uint32_t row = numbers.of(entry.origin, call);
      if (row >= rows.size()) return;
      TreeStarts& start = starts[row];
      if (start.outermost.empty() || start.outermost.back().entry != index) {
        start.outermost.push_back({index, outermost});
        start.innermost.emplace_back();
      }
      start.innermost.back() = {index, innermost};
    };
    if (around_rows) {
      for (std::int32_t at = 0; at < std::ssize(stack); ++at) add({stack.begin()[at]}, at, at);
    } else {
      add(sampled_call(stack), -1, static_cast<std::int32_t>(stack.size()));
    }
  }
  return starts;
}

/// As in perf, a chain towards the sampled function starts at the root if the sample is the row's
/// own. It would otherwise have no other call.
void start_own_samples_at_the_root(const Profile& profile, TreeStarts& starts) {
  for (std::size_t i = 0; i < starts.outermost.size(); ++i) {
    const StackCursor& innermost = starts.innermost[i];
    const SequenceTable::Sequence stack = profile.stack(profile.entries()[innermost.entry].stack);
    const auto is_inlined = [](std::uint32_t word) { return Call{word}.inlined(); };
    const auto callees = std::min(stack.size(), static_cast<std::size_t>(innermost.at) + 1);
    if (std::ranges::all_of(stack.subspan(callees), is_inlined)) starts.outermost[i].at = -1;
  }
}

}  // namespace

std::vector<RowGraph> call_graphs(const Profile& profile, const GraphedRows& graphed,
                                  const GraphOptions& options, bool around_rows) {
  constexpr std::uint32_t kToTheEnd = UINT32_MAX;
  const bool inwards = options.order ? options.order == GraphOptions::Order::caller : around_rows;
  TreeMaker trees(profile, graphed.whole, options);
  std::vector<RowGraph> graphs;
  for (TreeStarts& starts : find_tree_starts(profile, graphed, around_rows)) {
    RowGraph& graph = graphs.emplace_back();
    if (!options.is_tree()) {
      start_own_samples_at_the_root(profile, starts);
      graph.chains = inwards ? trees.make_chains(starts.outermost, TreeMaker::kInwards)
                             : trees.make_chains(starts.innermost, TreeMaker::kOutwards);
      continue;
    }
    if (!around_rows) {
      graph.stacks = inwards
                         ? trees.make(std::move(starts.outermost), TreeMaker::kInwards, kToTheEnd)
                         : trees.make(std::move(starts.innermost), TreeMaker::kOutwards, kToTheEnd);
      continue;
    }
    // Each tree starts at the far end of a recursion, so that it leaves no call out.
    graph.callers =
        trees.make(std::move(starts.innermost), TreeMaker::kOutwards, inwards ? 0 : kToTheEnd);
    graph.callees =
        trees.make(std::move(starts.outermost), TreeMaker::kInwards, inwards ? kToTheEnd : 0);
  }
  return graphs;
}

}  // namespace collect::analysis
