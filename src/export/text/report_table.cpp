#include "export/text/report_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "decode/off_cpu_time.h"
#include "export/text/call_graph_text.h"
#include "export/text/report_grid.h"
#include "export/text/report_notes.h"
#include "os/text.h"
#include "symbols/brief_name.h"

namespace collect::text {
namespace {

using analysis::Findings;
using analysis::Profile;
using analysis::SortKey;
using EventGroup = std::vector<std::size_t>;

/// The table of one event, or of several side by side.
class ReportTable {
 public:
  ReportTable(TextOut& out, const Findings& findings, EventGroup events, const TableStyle& style)
      : out_(out),
        findings_(findings),
        style_(style),
        events_(std::move(events)),
        lead_(
            events_[style.group_by.value_or(0) < events_.size() ? style.group_by.value_or(0) : 0]),
        has_totals_(style.totals && (findings.metadata.events[lead_].attr.sample_type &
                                     PERF_SAMPLE_CALLCHAIN) != 0),
        table_(table_rows(findings, lead_, style, events_)) {}

  void print() {
    if (!style_.quiet) {
      for (const std::size_t event : events_) print_title(event);
    }
    const auto has_samples = [&](std::size_t event) {
      return findings_.profile.total(event).samples != 0;
    };
    if (std::ranges::none_of(events_, has_samples)) return;

    ReportGrid grid(out_, columns(), style_);
    if (!style_.quiet) {
      (out_ << (style_.for_scripts ? "#" : "")).end_row();
      grid.print_headings();
    }
    const std::vector<analysis::RowGraph> graphs = make_graphs();
    CallGraphPrinter printer(out_, findings_.profile,
                             style_.graph.value_or(analysis::GraphOptions{}),
                             findings_.whole(lead_).period, style_.brief_names);
    for (std::size_t row = 0; row < table_.rows.size(); ++row) {
      grid.print_row(row);
      if (!graphs.empty()) printer.print(graphs[row], table_.rows[row]);
    }
    if (table_.cut && !style_.quiet)
      print_remark("Of " + count_of(table_.all, "row") + "; " + style_.how_to_see_all_rows);
  }

 private:
  [[nodiscard]] bool is_time(std::size_t event) const {
    return findings_.is_wall_time || decode::is_off_cpu_time(findings_.metadata.events[event]);
  }

  void print_remark(const std::string& text) {
    if (!text.empty()) (out_ << (style_.for_scripts ? "# " : "") << text).end_row();
  }

  void print_title(std::size_t event) {
    const std::string name = os::printable(findings_.metadata.events[event].name);
    const analysis::Tally whole = findings_.whole(event);
    if (style_.for_scripts && !findings_.is_wall_time) {
      print_remark(fmt::format("Samples: {} of event '{}'", whole.samples, name));
      print_remark(fmt::format("Event count (approx.): {}", whole.period));
    } else {
      print_remark(
          name + ": " +
          (is_time(event) ? format_duration(whole.period) : count_of(whole.samples, "sample")));
    }
    const decode::Totals recorded = findings_.totals.of(event);
    print_remark(loss_note(recorded, findings_.finished));
    print_remark(missed_periods_note(recorded));
    print_remark(throttle_note(recorded));
  }

  [[nodiscard]] std::vector<analysis::RowGraph> make_graphs() const {
    const bool has_stacks =
        (findings_.metadata.events[lead_].attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
    if (!style_.graph || (!has_stacks && !style_.graph->is_tree())) return {};
    const bool has_functions = std::ranges::any_of(
        style_.keys, [](SortKey key) { return key == SortKey::sym || key == SortKey::srcline; });
    analysis::GraphOptions options = *style_.graph;
    if (!options.order && !options.is_tree() && style_.totals)
      options.order = analysis::GraphOptions::Order::caller;
    const analysis::CallChoice calls = chosen_calls(findings_.profile, style_);
    return analysis::call_graphs(
        findings_.profile, {lead_, style_.keys, calls, table_.rows, findings_.whole(lead_).period},
        options, style_.totals && has_functions);
  }

  [[nodiscard]] std::vector<GridColumn> columns() const {
    std::vector<std::vector<Profile::Row>> by_event;
    for (const std::size_t event : events_) by_event.push_back(rows_beside(event));
    std::vector<GridColumn> all;
    for (const Column& column : style_.columns) {
      if (const auto* measure = std::get_if<Measure>(&column)) {
        // Without stacks a total is the row's self, so one column is enough for both.
        if (*measure == Measure::total && !has_totals_ &&
            std::ranges::count(style_.columns, Column(Measure::self)) != 0) {
          continue;
        }
        for (std::size_t i = 0; i < events_.size(); ++i)
          all.push_back(numbers(*measure, i, events_[i] == lead_ ? table_.rows : by_event[i]));
      } else if (!style_.hierarchy) {
        all.push_back(labels(std::get<SortKey>(column)));
      }
    }
    if (style_.hierarchy) all.push_back(nested_labels());
    return all;
  }

  /// Another event's rows that have the labels of the table's, one for each.
  [[nodiscard]] std::vector<Profile::Row> rows_beside(std::size_t event) const {
    if (event == lead_) return {};
    const Profile& profile = findings_.profile;
    std::map<std::vector<std::string>, Profile::Row> by_labels;
    for (const Profile::Row& row :
         profile.rows(event, style_.order, style_.keys, chosen_calls(profile, style_))) {
      by_labels[row.labels] = row;
    }
    std::vector<Profile::Row> rows;
    rows.reserve(table_.rows.size());
    for (const Profile::Row& row : table_.rows) rows.push_back(by_labels[row.labels]);
    return rows;
  }

  [[nodiscard]] GridColumn empty_column(Measure measure, std::size_t event) const {
    const bool as_perf = style_.for_scripts;
    switch (measure) {
      case Measure::self: {
        const bool beside_totals =
            has_totals_ && std::ranges::count(style_.columns, Column(Measure::total)) != 0;
        return {as_perf && !beside_totals ? "Overhead" : "Self", true, as_perf ? 8U : 7U};
      }
      case Measure::total: return {as_perf ? "Children" : "Total", true, 7};
      case Measure::kernel: return {as_perf ? "sys" : "Kernel", true, 7};
      case Measure::user: return {as_perf ? "usr" : "User", true, 7};
      case Measure::samples: return {shows_time(event) ? "Time" : "Samples", true, 10};
      case Measure::period: break;
    }
    return {"Period", true, 10};
  }

  /// Whether the column of samples has their time instead.
  [[nodiscard]] bool shows_time(std::size_t event) const {
    return style_.for_scripts ? findings_.is_wall_time : is_time(event);
  }

  [[nodiscard]] GridColumn numbers(Measure measure, std::size_t place,
                                   const std::vector<Profile::Row>& rows) const {
    const std::size_t event = events_[place];
    const std::uint64_t whole = findings_.whole(event).period;
    GridColumn column = empty_column(measure, event);
    if (events_.size() > 1) column.heading += std::to_string(place);
    for (const Profile::Row& row : rows) {
      const std::uint64_t value = measure_of(row, measure);
      if (measure != Measure::samples && measure != Measure::period) {
        column.cells.push_back(fmt::format("{:.2f}%", analysis::percent(value, whole)));
      } else if (measure == Measure::samples && shows_time(event)) {
        column.cells.push_back(format_duration(row.self.period));
      } else {
        column.cells.push_back(style_.for_scripts ? std::to_string(value)
                                                  : os::format_count(value));
      }
    }
    return column;
  }

  [[nodiscard]] std::string heading(SortKey key) const {
    return std::string(style_.for_scripts ? analysis::perf_heading_of(key)
                                          : analysis::heading_of(key));
  }

  [[nodiscard]] std::string label(const Profile::Row& row, SortKey key) const {
    const std::string& text = label_of(row, key, style_);
    if (key == SortKey::sym && style_.for_scripts)
      return (findings_.profile.function(row.call).in_kernel ? "[k] " : "[.] ") + text;
    if (key == SortKey::cpu && style_.for_scripts) return fmt::format("{:0>3}", text);
    return key == SortKey::sym && style_.brief_names ? symbols::brief_name(text) : text;
  }

  [[nodiscard]] GridColumn labels(SortKey key) const {
    GridColumn column{heading(key)};
    for (const Profile::Row& row : table_.rows) column.cells.push_back(label(row, key));
    return column;
  }

  [[nodiscard]] GridColumn nested_labels() const {
    std::vector<std::string> headings;
    headings.reserve(style_.keys.size());
    for (const SortKey key : style_.keys) headings.push_back(heading(key));
    GridColumn column{os::join(headings, " / ")};
    for (const Profile::Row& row : table_.rows) {
      const std::size_t depth = row.labels.size() - 1;
      column.cells.push_back(std::string(3 * depth, ' ') + label(row, style_.keys[depth]));
    }
    return column;
  }

  TextOut& out_;
  const Findings& findings_;
  const TableStyle& style_;
  EventGroup events_;
  /// The event that orders the rows, and whose graphs are shown.
  std::size_t lead_;
  bool has_totals_;
  TableRows table_;
};

/// The events of each table.
std::vector<EventGroup> event_groups(const Findings& findings, bool grouped) {
  const auto& recorded = findings.metadata.groups;
  std::map<std::size_t, EventGroup> by_leader;
  for (const std::size_t event : findings.events()) {
    std::size_t leader = grouped && recorded.empty() ? 0 : event;
    for (const format::GroupDescription& group : recorded) {
      if (grouped && event >= group.leader && event < group.leader + group.size)
        leader = group.leader;
    }
    by_leader[leader].push_back(event);
  }
  std::vector<EventGroup> groups;
  groups.reserve(by_leader.size());
  for (auto& [leader, events] : by_leader) groups.push_back(std::move(events));
  return groups;
}

}  // namespace

void print_tables(TextOut& out, const Findings& findings, const TableStyle& style) {
  bool first = true;
  for (const EventGroup& events : event_groups(findings, style.group_by.has_value())) {
    if (!std::exchange(first, false)) out.end_row();
    ReportTable(out, findings, events, style).print();
  }
}

}  // namespace collect::text
