#include "export/text/diff_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "export/text/folded.h"
#include "export/text/report_notes.h"
#include "export/text/report_style.h"
#include "os/text.h"
#include "symbols/brief_name.h"

namespace collect::text {
namespace {

using analysis::Change;
using analysis::Comparison;

std::string format_weight(const Comparison& comparison, double weight) {
  const auto whole = static_cast<std::uint64_t>(std::round(std::abs(weight)));
  return comparison.in_nanoseconds && whole != 0 ? format_duration(whole) : os::format_count(whole);
}

std::string format_difference(const Comparison& comparison, const Change& change) {
  const double difference = std::round(change.difference());
  return (difference > 0 ? "+" : difference < 0 ? "-" : "") + format_weight(comparison, difference);
}

std::string format_relative(const Change& change) {
  if (change.before == 0 || change.after == 0) {
    return change.after != 0 ? "new" : change.before != 0 ? "gone" : "0%";
  }
  const double percent = 100 * change.difference() / change.before;
  return fmt::format("{:+.{}f}%", percent, std::abs(percent) < 999.95 ? 1 : 0);
}

/// Before and after, in percent.
std::array<double, 2> shares_of(const Change& part, const Change& whole) {
  return {whole.before == 0 ? 0 : 100 * part.before / whole.before,
          whole.after == 0 ? 0 : 100 * part.after / whole.after};
}

void print_diff_table(TextOut& out, const Comparison& comparison, const DiffStyle& style) {
  out.outside(diff_summary(comparison)).end_row();
  const std::vector<const Comparison::Row*> rows = diff_rows(comparison, style);
  if (comparison.rows.empty()) return;

  std::vector<std::vector<std::string>> figures{
      {"", "Change", "", "Noise", "Before", "After", "Was", "Is", "Shift"}};
  std::vector<std::vector<std::string>> labels(1);
  for (const analysis::SortKey key : style.keys) labels[0].emplace_back(analysis::heading_of(key));
  for (const Comparison::Row* row : rows) {
    const Change& change = row->change;
    const auto [was, is] = shares_of(change, comparison.total);
    figures.push_back({change.is_noise() ? "~" : "", format_difference(comparison, change),
                       format_relative(change), format_weight(comparison, change.noise),
                       format_weight(comparison, change.before),
                       format_weight(comparison, change.after), fmt::format("{:.2f}%", was),
                       fmt::format("{:.2f}%", is), fmt::format("{:+.2f}%", is - was)});
    std::vector<std::string>& shown = labels.emplace_back(row->labels);
    for (std::size_t i = 0; i < shown.size() && style.brief_names; ++i) {
      if (style.keys[i] == analysis::SortKey::sym) shown[i] = symbols::brief_name(shown[i]);
    }
  }
  const auto widths_of = [](const std::vector<std::vector<std::string>>& cells) {
    std::vector<int> widths(cells[0].size(), 1);
    for (const std::vector<std::string>& row : cells) {
      for (std::size_t i = 0; i < row.size(); ++i) {
        widths[i] = std::max(widths[i], static_cast<int>(std::min(row[i].size(), kWidestColumn)));
      }
    }
    return widths;
  };
  const std::vector<int> figure_widths = widths_of(figures);
  std::vector<int> label_widths = widths_of(labels);
  label_widths.back() = 0;
  out.end_row();
  for (std::size_t row = 0; row < figures.size(); ++row) {
    for (std::size_t i = 0; i < figure_widths.size(); ++i)
      out.padded(figures[row][i], figure_widths[i] + (i == 0 ? 0 : 2));
    for (std::size_t i = 0; i < label_widths.size(); ++i)
      (out << "  ").outside(labels[row][i], -label_widths[i]);
    out.end_row();
  }

  const auto outside = static_cast<std::size_t>(
      std::ranges::count_if(comparison.rows, [](auto& row) { return !row.change.is_noise(); }));
  out.end_row();
  out << "Outside the noise: " << (outside == 0 ? "none" : os::format_count(outside)) << " of "
      << count_of(comparison.rows.size(), "row") << ". A ~ marks a change within it.";
  if (style.most_rows != 0 && rows.size() >= style.most_rows &&
      rows.size() < comparison.rows.size())
    out << ' ' << style.how_to_see_all_rows;
  out.end_row();
}

}  // namespace

std::vector<const Comparison::Row*> diff_rows(const Comparison& comparison,
                                              const DiffStyle& style) {
  std::vector<const Comparison::Row*> rows;
  for (const Comparison::Row& row : comparison.rows) {
    if (std::ranges::max(shares_of(row.change, comparison.total)) < style.least_percent) continue;
    if (style.most_rows == 0 || rows.size() < style.most_rows || !row.change.is_noise())
      rows.push_back(&row);
  }
  return rows;
}

std::string diff_summary(const Comparison& comparison) {
  const Change& total = comparison.total;
  return fmt::format("{}: {} before, {} after: {} ({}){}", comparison.event,
                     format_weight(comparison, total.before),
                     format_weight(comparison, total.after), format_difference(comparison, total),
                     format_relative(total), total.is_noise() ? ", within the noise" : "");
}

void print_diff_tables(TextOut& out, std::span<const Comparison> comparisons,
                       const DiffStyle& style) {
  for (const Comparison& comparison : comparisons) {
    if (&comparison != comparisons.data()) out.end_row();
    print_diff_table(out, comparison, style);
  }
}

void print_diff_folded(TextOut& out, std::span<const Comparison> comparisons) {
  for (const Comparison& comparison : comparisons) {
    std::vector<std::string> names;
    for (const Comparison::Frame& frame : comparison.frames)
      names.push_back(folded_name(frame.name));
    std::vector<std::vector<std::uint32_t>> children(comparison.nodes.size());
    for (std::uint32_t node = 1; node < children.size(); ++node)
      children[comparison.nodes[node].parent].push_back(node);

    std::string line = comparisons.size() > 1 ? folded_name(comparison.event) : "";
    // Each node that is still to be printed, and the length of its parent's line.
    std::vector<std::pair<std::uint32_t, std::size_t>> pending{{0, line.size()}};
    while (!pending.empty()) {
      const auto [id, length] = pending.back();
      pending.pop_back();
      const Comparison::Node& node = comparison.nodes[id];
      line.resize(length);
      if (id != 0) (line += line.empty() ? "" : ";") += names[node.frame];
      const auto before = std::llround(node.self[0] / comparison.unit);
      const auto after = std::llround(node.self[1] / comparison.unit);
      if (before + after != 0) ((out << line << ' ').number(before) << ' ').number(after).end_row();
      std::ranges::sort(children[id], std::greater(),
                        [&](std::uint32_t child) -> const std::string& {
                          return names[comparison.nodes[child].frame];
                        });
      for (const std::uint32_t child : children[id]) pending.emplace_back(child, line.size());
    }
  }
}

}  // namespace collect::text
