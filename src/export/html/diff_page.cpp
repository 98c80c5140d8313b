#include "export/html/diff_page.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "export/html/page_data.h"
#include "export/text/diff_text.h"
#include "os/text.h"
#include "symbols/brief_name.h"

namespace collect::html {
namespace {

using DiffJson = nlohmann::json;

/// page/diff.html and the files that it links to, put together by the build.
constexpr char kDiffPageSource[] =
#include "diff.inc"
    ;
constexpr std::size_t kMostDiffNodes = 60'000;
constexpr std::size_t kDiffRowsOnAPage = 25;

DiffJson describe_change(const analysis::Change& change) {
  return {std::llround(change.before), std::llround(change.after), std::llround(change.noise),
          change.is_noise() ? 0 : 1};
}

/// The heaviest nodes, in their own order. No node is heavier than its parent, and of equal nodes
/// the earlier is taken, so every parent is among them.
std::vector<std::uint32_t> heaviest_nodes(const analysis::Comparison& comparison) {
  std::vector<std::uint32_t> nodes(comparison.nodes.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  std::ranges::stable_sort(nodes, std::greater(), [&](std::uint32_t node) {
    return comparison.nodes[node].total.before + comparison.nodes[node].total.after;
  });
  nodes.resize(std::min(nodes.size(), kMostDiffNodes));
  std::ranges::sort(nodes);
  return nodes;
}

/// Writes the members that `DiffTree` in page/diff.js reads.
DiffJson describe_comparison(const analysis::Comparison& comparison,
                             const analysis::SortKeys& keys) {
  DiffJson event = {{"name", os::printable(comparison.event)},
                    {"summary", os::printable(text::diff_summary(comparison))},
                    {"is_time", comparison.in_nanoseconds},
                    {"rows", DiffJson::array()}};
  std::map<std::uint32_t, std::size_t> frame_ids;
  const std::vector<std::uint32_t> kept = heaviest_nodes(comparison);
  for (const std::uint32_t id : kept) {
    const analysis::Comparison::Node& node = comparison.nodes[id];
    const auto [known, is_new] = frame_ids.try_emplace(node.frame, frame_ids.size());
    if (is_new) {
      const auto& [name, dso] = comparison.frames[node.frame];
      event["frames"].push_back(DiffJson::array(
          {os::printable(name), os::printable(symbols::brief_name(name)), os::printable(dso)}));
    }
    event["parents"].push_back(std::ranges::lower_bound(kept, node.parent) - kept.begin());
    event["node_frames"].push_back(known->second);
    event["changes"].push_back(describe_change(node.total));
  }
  for (const analysis::Comparison::Row* row :
       text::diff_rows(comparison, {keys, false, kDiffRowsOnAPage})) {
    DiffJson labels = DiffJson::array();
    DiffJson brief = DiffJson::array();
    for (const std::string& label : row->labels) {
      labels.push_back(os::printable(label));
      brief.push_back(os::printable(symbols::brief_name(label)));
    }
    event["rows"].push_back(
        {{"labels", labels}, {"brief", brief}, {"change", describe_change(row->change)}});
  }
  return event;
}

DiffJson describe_recording(const PageText& text) {
  DiffJson facts = DiffJson::array();
  for (const auto& [label, value] : text.facts) facts.push_back(DiffJson::array({label, value}));
  return facts;
}

}  // namespace

std::string make_diff_page(const analysis::Comparisons& comparisons, const analysis::SortKeys& keys,
                           const PageText& before, const PageText& after) {
  DiffJson data = {{"before", describe_recording(before)},
                   {"after", describe_recording(after)},
                   {"warnings", comparisons.warnings}};
  for (const analysis::SortKey key : keys) data["headings"].push_back(analysis::heading_of(key));
  for (const analysis::Comparison& comparison : comparisons.events) {
    data["events"].push_back(describe_comparison(comparison, keys));
    if (comparison.nodes.size() <= kMostDiffNodes) continue;
    data["warnings"].push_back(
        fmt::format("To keep this page small, the graph of {} has only its {} heaviest boxes. "
                    "Their figures include what is left out, and --folded shows all.",
                    os::quote(comparison.event), os::format_count(kMostDiffNodes)));
  }
  return page_with_data({kDiffPageSource, sizeof kDiffPageSource - 1}, data);
}

}  // namespace collect::html
