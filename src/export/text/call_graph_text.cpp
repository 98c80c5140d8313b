#include "export/text/call_graph_text.h"

#include <fmt/core.h>

#include "export/text/folded.h"
#include "symbols/brief_name.h"

namespace collect::text {
namespace {

using analysis::GraphOptions;

constexpr int kGraphShareWidth = 16;

}  // namespace

void CallGraphPrinter::print(const analysis::RowGraph& graph, const analysis::Profile::Row& row) {
  for (const analysis::CallChain& chain : graph.chains) print_chain(chain);
  print_tree("called by", graph.callers, row.total.period);
  print_tree("calls", graph.callees, row.total.period);
  print_tree("", graph.stacks, row.self.period);
  if (graph.callers.size() + graph.callees.size() + graph.stacks.size() != 0) out_.end_row();
}

/// A branch starts with its share and a dash. A call that has all of its parent's weight goes on
/// in the same branch, so that a long stack does not run off the screen.
void CallGraphPrinter::print_tree(std::string_view heading, const analysis::GraphTree& tree,
                                  std::uint64_t root) {
  struct Parent {
    std::uint64_t weight;
    int indent;
  };
  if (!tree.empty() && !heading.empty())
    (out_.padded("", kGraphShareWidth + 2) << heading).end_row();
  std::vector<Parent> path;
  for (const analysis::GraphNode& node : tree) {
    path.resize(node.depth);
    const std::uint64_t above = path.empty() ? root : path.back().weight;
    const bool goes_on = !path.empty() && above == node.tally.period;
    const int indent = path.empty() ? 2 : path.back().indent + (goes_on ? 0 : 2);
    path.push_back({node.tally.period, indent});
    const std::string value =
        value_of(node.tally, options_.layout == GraphOptions::Layout::fractal ? above : whole_);
    out_.padded(goes_on ? "" : value, kGraphShareWidth).padded("", indent)
        << (goes_on ? "  " : "- ");
    out_.outside(name_of(node.call)).end_row();
  }
}

void CallGraphPrinter::print_chain(const analysis::CallChain& chain) {
  const std::string value = value_of(chain.tally, whole_);
  if (options_.layout == GraphOptions::Layout::folded) {
    char separator = ' ';
    out_ << value;
    for (const analysis::Call call : chain.calls)
      out_ << std::exchange(separator, ';') << folded_name(name_of(call));
  } else {
    out_.padded(value, kGraphShareWidth + 1).end_row();
    for (const analysis::Call call : chain.calls)
      out_.padded("", kGraphShareWidth).outside(name_of(call)).end_row();
  }
  out_.end_row();
}

std::string CallGraphPrinter::value_of(const analysis::Tally& tally, std::uint64_t whole) const {
  if (options_.value == GraphOptions::Value::count) return std::to_string(tally.samples);
  if (options_.value == GraphOptions::Value::period) return std::to_string(tally.period);
  return fmt::format("{:.2f}%", analysis::percent(tally.period, whole));
}

std::string CallGraphPrinter::name_of(analysis::Call call) const {
  std::string name = profile_.label(analysis::SortKey::sym, {}, call);
  if (brief_names_) name = symbols::brief_name(name);
  const analysis::CallSites* sites = profile_.sites();
  const std::string line = sites != nullptr ? sites->label(call.site(), true) : "";
  return line.empty() ? name : name + (options_.is_tree() ? "  " : " ") + line;
}

}  // namespace collect::text
