#include "analysis/profile/call_graphs.h"

#include <collect/error.h>

#include <algorithm>
#include <charconv>

#include "analysis/profile/row_numbers.h"
#include "os/text.h"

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

  TreeMaker(const Profile& profile, std::size_t event, double least_percent)
      : profile_(profile),
        labels_(profile, profile.sites() != nullptr ? SortKeys{SortKey::sym, SortKey::srcline}
                                                    : SortKeys{SortKey::dso, SortKey::sym}),
        least_(static_cast<double>(profile.total(event).period) * least_percent / 100) {}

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
  std::uint32_t label_at(const StackCursor& cursor) { return labels_.of(0, call_at(cursor)); }

  /// Adds the branches that the cursors' next calls make to `pending`, the heaviest last.
  void divide(std::span<StackCursor> cursors, int step, std::uint32_t depth,
              std::vector<Pending>& pending) {
    for (StackCursor& cursor : cursors) {
      do {
        cursor.at += step;
      } while (is_in_stack(cursor) && label_at(cursor) == cursor.label);
      cursor.label = is_in_stack(cursor) ? label_at(cursor) : UINT32_MAX;
    }
    std::ranges::sort(cursors, {}, &StackCursor::label);
    const auto first = static_cast<std::ptrdiff_t>(pending.size());
    while (!cursors.empty() && cursors[0].label != UINT32_MAX) {
      Tally tally;
      std::size_t count = 0;
      for (; count < cursors.size() && cursors[count].label == cursors[0].label; ++count) {
        tally += profile_.entries()[cursors[count].entry].tally;
      }
      if (static_cast<double>(tally.period) >= least_) {
        pending.push_back({{call_at(cursors[0]), depth, tally}, cursors.first(count)});
      }
      cursors = cursors.subspan(count);
    }
    std::stable_sort(pending.begin() + first, pending.end(), [](const auto& a, const auto& b) {
      return a.node.tally.period < b.node.tally.period;
    });
  }

  const Profile& profile_;
  RowNumbers labels_;
  double least_;
};

/// Where the trees of one row start, in each stack that they are made of.
struct TreeStarts {
  StackCursors outermost;
  StackCursors innermost;
};

std::vector<TreeStarts> find_tree_starts(const Profile& profile, std::size_t event,
                                         const SortKeys& keys, std::span<const Profile::Row> rows,
                                         bool around_rows) {
  // These rows are numbered first, so their numbers are their indices.
  RowNumbers numbers(profile, keys);
  for (const Profile::Row& row : rows) numbers.of(row.origin, row.call);
  std::vector<TreeStarts> starts(rows.size());
  for (std::uint32_t index = 0; index < profile.entries().size(); ++index) {
    const Profile::Entry& entry = profile.entries()[index];
    if (profile.origin(entry.origin).event != event) continue;
    const SequenceTable::Sequence stack = profile.stack(entry.stack);
    const auto add = [&](Call call, std::int32_t outermost, std::int32_t innermost) {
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

}  // namespace

std::optional<GraphOptions> parse_graph_options(std::string_view text) {
  const std::string fix = "give caller or callee, and perhaps a least percentage, as in callee,2";
  const std::string lower = os::lower_case(text);
  const std::vector<std::string_view> words = os::split_list(lower);
  if (words.empty()) throw UsageError("no order is given", fix);
  GraphOptions options;
  bool has_limit = false;
  for (std::string_view word : words) {
    if (word == "none") return std::nullopt;
    // These are perf's defaults, and the only ways of collect.
    if (word == "graph" || word == "function" || word == "percent") continue;
    if (word == "caller" || word == "callee") {
      options.order = word == "caller" ? GraphOptions::Order::caller : GraphOptions::Order::callee;
      continue;
    }
    const char* end = word.data() + word.size() - (word.ends_with('%') ? 1 : 0);
    const auto [stop, error] = std::from_chars(word.data(), end, options.least_percent);
    const bool in_range = options.least_percent >= 0 && options.least_percent <= 100;
    if (error != std::errc{} || stop != end || !in_range || std::exchange(has_limit, true)) {
      throw UsageError("cannot draw a call graph with " + os::quote(word), fix);
    }
  }
  return options;
}

std::vector<RowGraph> call_graphs(const Profile& profile, std::size_t event, const SortKeys& keys,
                                  std::span<const Profile::Row> rows, GraphOptions options,
                                  bool around_rows) {
  constexpr std::uint32_t kToTheEnd = UINT32_MAX;
  const bool inwards = options.order ? options.order == GraphOptions::Order::caller : around_rows;
  TreeMaker trees(profile, event, options.least_percent);
  std::vector<RowGraph> graphs;
  for (TreeStarts& starts : find_tree_starts(profile, event, keys, rows, around_rows)) {
    RowGraph& graph = graphs.emplace_back();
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
