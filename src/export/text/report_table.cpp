#include "export/text/report_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "analysis/profile/function_pattern.h"
#include "decode/off_cpu_time.h"
#include "export/text/call_graph_text.h"
#include "export/text/report_notes.h"
#include "os/text.h"
#include "symbols/brief_name.h"

namespace collect::text {
namespace {

using analysis::Findings;
using analysis::Profile;

/// `after_row` is given the index of each row that has been printed.
void print_rows(TextOut& out, std::span<const Profile::Row> rows, const TableStyle& style,
                std::uint64_t whole, bool is_time, const auto& after_row) {
  std::vector<std::string> headings;
  std::vector<std::size_t> widths;
  for (std::size_t i = 0; i < style.keys.size(); ++i) {
    std::size_t width = headings.emplace_back(analysis::heading_of(style.keys[i])).size();
    for (const Profile::Row& row : rows) width = std::max(width, row.labels[i].size());
    widths.push_back(i + 1 == style.keys.size() ? 0 : std::min(width, kWidestColumn));
  }
  const auto line = [&](std::string_view self, std::string_view total, std::string_view samples,
                        const std::vector<std::string>& labels) {
    out.padded(self, 7);
    if (style.totals) out.padded(total, 9);
    (out << ' ').padded(samples, 11);
    for (std::size_t i = 0; i < labels.size(); ++i)
      (out << "  ").outside(labels[i], -static_cast<int>(widths[i]));
    out.end_row();
  };
  const auto share = [&](const analysis::Tally& tally) {
    return fmt::format("{:.2f}%", analysis::percent(tally.period, whole));
  };
  line("Self", "Total", is_time ? "Time" : "Samples", headings);
  for (const Profile::Row& row : rows) {
    line(share(row.self), share(row.total),
         is_time ? format_duration(row.self.period) : os::format_count(row.self.samples),
         row.labels);
    after_row(static_cast<std::size_t>(&row - rows.data()));
  }
}

void print_table(TextOut& out, const Findings& findings, std::size_t event, TableStyle style) {
  const Profile& profile = findings.profile;
  const format::EventDescription& described = findings.metadata.events[event];
  const analysis::Tally total = profile.total(event);
  const bool is_time = findings.is_wall_time || decode::is_off_cpu_time(described);
  (out.outside(described.name) << ": "
                               << (is_time ? format_duration(total.period)
                                           : count_of(total.samples, "sample")))
      .end_row();
  const decode::Totals recorded = findings.totals.of(event);
  for (const std::string& text : {loss_note(recorded, findings.finished),
                                  missed_periods_note(recorded), throttle_note(recorded)}) {
    if (!text.empty()) (out << text).end_row();
  }
  if (total.samples == 0) return;

  auto [rows, all, cut] = table_rows(profile, event, style);
  std::vector<analysis::RowGraph> graphs;
  if (style.graph) {
    const bool has_functions = std::ranges::any_of(style.keys, [](analysis::SortKey key) {
      return key == analysis::SortKey::sym || key == analysis::SortKey::srcline;
    });
    graphs = analysis::call_graphs(profile, event, style.keys, rows, *style.graph,
                                   style.totals && has_functions);
  }
  const auto names = std::ranges::find(style.keys, analysis::SortKey::sym);
  if (style.brief_names && names != style.keys.end()) {
    const auto column = static_cast<std::size_t>(names - style.keys.begin());
    for (Profile::Row& row : rows) row.labels[column] = symbols::brief_name(row.labels[column]);
  }
  style.totals &= (described.attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
  out.end_row();
  print_rows(out, rows, style, total.period, is_time, [&](std::size_t row) {
    if (style.graph) print_call_graph(out, profile, graphs[row], total.period, style.brief_names);
  });
  if (cut) (out << "Of " << count_of(all, "row") << "; " << style.how_to_see_all_rows).end_row();
}

}  // namespace

TableRows table_rows(const Profile& profile, std::size_t event, const TableStyle& style) {
  std::vector<Profile::Row> rows = profile.rows(event, style.order, style.keys);
  if (!style.functions.empty()) {
    std::set<std::string_view> names;
    for (const Profile::Row& row : rows) names.insert(profile.function(row.call).name);
    std::set<std::string_view> wanted;
    for (const std::string& typed : style.functions) {
      wanted.merge(analysis::functions_named(typed, names));
    }
    std::erase_if(rows, [&](const Profile::Row& row) {
      return !wanted.contains(profile.function(row.call).name);
    });
  }
  const std::size_t all = rows.size();
  std::erase_if(rows, [&](const Profile::Row& row) {
    const analysis::Tally& tally = style.order == Profile::Order::self ? row.self : row.total;
    return analysis::percent(tally.period, profile.total(event).period) < style.least_percent;
  });
  const bool cut = style.most_rows != 0 && rows.size() > style.most_rows;
  if (cut) rows.resize(style.most_rows);
  return {std::move(rows), all, cut};
}

void print_tables(TextOut& out, const Findings& findings, const TableStyle& style) {
  bool first = true;
  for (const std::size_t event : findings.events()) {
    if (!std::exchange(first, false)) out.end_row();
    print_table(out, findings, event, style);
  }
}

}  // namespace collect::text
