#include "export/text/call_graph_text.h"

#include <fmt/core.h>

#include "symbols/brief_name.h"

namespace collect::text {
namespace {

constexpr int kGraphShareWidth = 16;

/// A branch starts with its share and a dash. A call that has all of its parent's weight goes on
/// in the same branch, so that a long stack does not run off the screen.
void print_tree(TextOut& out, std::string_view heading, const analysis::GraphTree& tree,
                std::uint64_t whole, const auto& name_of_call) {
  struct Parent {
    std::uint64_t weight;
    int indent;
  };
  if (!tree.empty() && !heading.empty())
    (out.padded("", kGraphShareWidth + 2) << heading).end_row();
  std::vector<Parent> path;
  for (const analysis::GraphNode& node : tree) {
    path.resize(node.depth);
    const bool goes_on = !path.empty() && path.back().weight == node.tally.period;
    const int indent = path.empty() ? 2 : path.back().indent + (goes_on ? 0 : 2);
    path.push_back({node.tally.period, indent});
    const std::string share = fmt::format("{:.2f}%", analysis::percent(node.tally.period, whole));
    out.padded(goes_on ? "" : share, kGraphShareWidth).padded("", indent)
        << (goes_on ? "  " : "- ");
    out.outside(name_of_call(node.call)).end_row();
  }
}

}  // namespace

void print_call_graph(TextOut& out, const analysis::Profile& profile,
                      const analysis::RowGraph& graph, std::uint64_t whole, bool brief_names) {
  const auto name_of_call = [&](analysis::Call call) {
    std::string name = profile.label(analysis::SortKey::sym, {}, call);
    if (brief_names) name = symbols::brief_name(name);
    const analysis::CallSites* sites = profile.sites();
    const std::string line = sites != nullptr ? sites->label(call.site(), true) : "";
    return line.empty() ? name : name + "  " + line;
  };
  print_tree(out, "called by", graph.callers, whole, name_of_call);
  print_tree(out, "calls", graph.callees, whole, name_of_call);
  print_tree(out, "", graph.stacks, whole, name_of_call);
  if (graph.callers.size() + graph.callees.size() + graph.stacks.size() != 0) out.end_row();
}

}  // namespace collect::text
