#include "flags/report_flags.h"

#include <collect/error.h>

#include <algorithm>

#include "flags/profile_refusals.h"
#include "flags/values.h"
#include "os/quantity.h"
#include "os/text.h"

namespace collect::tool {
namespace {

using analysis::SortKey;
using text::Columns;
using text::Measure;

/// The value of --sort or --fields. After a "+", it adds to the usual list.
struct ColumnList {
  static ColumnList parse(const std::string& text) {
    const std::string_view list = os::trim(text);
    const bool adds = list.starts_with('+');
    return {text::parse_columns(list.substr(adds ? 1 : 0)), !adds};
  }

  Columns columns;
  bool replaces = false;
};

bool has_column(const Columns& columns, const text::Column& column) {
  return std::ranges::count(columns, column) != 0;
}

/// perf lets -g stand without a value, as the last word or before another option.
Words with_default_graph(Words words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool lacks_value = i + 1 == words.size() || words[i + 1].starts_with('-');
    if ((words[i] == "-g" || words[i] == "--call-graph") && lacks_value)
      words[i] = "--call-graph=graph";
  }
  return words;
}

/// Adds report's options, and settles what they mean together once all have been read.
class ReportFlags {
 public:
  explicit ReportFlags(ReportRequest& request) : request_(request) {}

  bool parse(const Words& words) {
    add_views();
    add_rows();
    add_columns();
    add_graphs();
    add_layout();
    request_.profile.add_to(flags_);
    add_filters();
    refuse_for_report(flags_);
    request_.input.if_not_a_file = "choose functions with --symbol-filter";
    if (!request_.input.parse(flags_, with_default_graph(words))) return false;
    settle_views();
    settle_columns();
    settle_profile();
    return true;
  }

 private:
  using Value = const std::string&;
  /// Which views an option is for: all, the table and its JSON, or the table alone.
  enum class Scope { all, rows, table };

  void note_use(const std::string& names, Scope scope) {
    const std::string name = names.substr(names.find("--"));
    if (scope != Scope::all) rows_option_ = name;
    if (name != "--stdio") shapes_profile_ = true;
    if (scope == Scope::table) table_option_ = name;
  }
  void flag(Scope scope, const std::string& names, std::string help,
            const std::function<void()>& handler) {
    flags_.flag(names, std::move(help), [=, this] {
      note_use(names, scope);
      handler();
    });
  }
  void option(Scope scope, const std::string& names, std::string value_name, std::string help,
              const Flags::Handler& handler) {
    flags_.option(names, std::move(value_name), std::move(help), [=, this](Value text) {
      note_use(names, scope);
      handler(text);
    });
  }

  void add_views() {
    request_.input.add_flags(flags_, Input::Files::several);
    flags_.option("--html", "FILE", "Write a page with a flame graph and a timeline",
                  [this](Value text) { request_.view.html = text; });
    flags_.flag("--folded", "Print each stack as a line, with its number of samples",
                request_.view.folded);
    flags_.flag("--json", "Print the table as one JSON object", request_.view.json);
    flags_.flag("--stats", "Only count the file's records, by type", request_.stats);
    flags_.flag("--wall",
                "Weigh stacks by wall time, waits included; --folded is then in microseconds",
                request_.profile.wall);
    flags_.flag("-q,--quiet", "No warnings, and only the table's rows, in perf's layout",
                table_.quiet);
    request_.header.add_to(flags_);
  }

  void add_rows() {
    flags_.group("Rows");
    option(Scope::rows, "-s,--sort", "KEYS",
           "A row for each of comm,pid,tid,cpu,dso,sym,srcline,time,trace... (default: dso,sym)",
           [this](Value text) { sort_ = ColumnList::parse(text); });
    flag(Scope::rows, "--children", "Order by total, not by self", [this] { children_ = true; });
    flag(Scope::rows, "--no-children", "Self only, which needs no unwinding",
         [this] { children_ = false; });
    option(Scope::rows, "--rows", "N",
           "For each event; 0 is all (default: 30 on a terminal, or else all)", [this](Value text) {
             most_rows_ = static_cast<std::size_t>(parse_integer(text, 0, INT32_MAX));
           });
    option(Scope::rows, "--percent-limit", "PERCENT", "Leave out the rows below this",
           [this](Value text) { table_.least_percent = parse_percent(text); });
    flag(Scope::table, "--hierarchy", "Nest each key's rows under those of the key before it",
         [this] { table_.hierarchy = true; });
    option(Scope::all, "-p,--parent", "REGEX",
           "Add the key parent: the innermost function in the stack that matches",
           [this](Value text) {
             refinements_.parent = checked_regex(text);
             has_parent_ = true;
           });
    option(Scope::rows, "--time-quantum", "TIME", "The step of the key time (default: 100ms)",
           [this](Value text) {
             const auto quantum = os::parse_short_duration(text, std::chrono::nanoseconds(1));
             if (!quantum) throw UsageError(os::quote(text) + " is not a time such as 10ms");
             refinements_.time_quantum = *quantum;
             time_option_ = "--time-quantum";
           });
    flag(Scope::rows, "--ns", "The key time has nanoseconds", [this] {
      refinements_.nanoseconds = true;
      time_option_ = "--ns";
    });
    flags_.flag("--skip-empty", "Leave out the events without samples, as always", [] {});
  }

  void add_columns() {
    flags_.group("Columns");
    option(Scope::table, "-F,--fields", "FIELDS",
           "Keys, and overhead,overhead_children,overhead_sys,overhead_us,sample,period",
           [this](Value text) { fields_ = ColumnList::parse(text); });
    flag(Scope::rows, "-n,--show-nr-samples", "The number of samples, also in perf's layout",
         [this] { samples_ = true; });
    flag(Scope::rows, "--show-total-period", "The sum of the samples' periods",
         [this] { periods_ = true; });
    flag(Scope::table, "--show-cpu-utilization", "Self, divided into kernel and user mode",
         [this] { modes_ = true; });
    flag(Scope::table, "--group", "One table for each group of events, or else for all events",
         [this] { table_.group_by = table_.group_by.value_or(0); });
    flags_.flag("--no-group", "A table for each event (the default)",
                [this] { table_.group_by.reset(); });
    option(Scope::table, "--group-sort-idx", "N", "As --group, ordered by its event N, from 0",
           [this](Value text) {
             table_.group_by = static_cast<std::size_t>(parse_integer(text, 0, INT32_MAX));
           });
    flag(Scope::table, "-v,--verbose", "Binaries have their folders", [this] { verbose_ = true; });
    flag(Scope::rows, "--full-source-path", "Source files have their folders",
         [this] { request_.profile.options.full_paths = true; });
  }

  void add_graphs() {
    flags_.group("Call graphs");
    option(Scope::table, "-g,--call-graph", "HOW",
           "Add each row's calls, as in graph,0.5,caller or folded,callee,count",
           [this](Value text) {
             table_.graph = analysis::parse_graph_options(text);
             has_graph_option_ = true;
           });
    flag(Scope::table, "-G,--inverted", "As -g caller", [this] { inverted_ = true; });
    flags_.option("--ignore-callees", "REGEX", "Stacks end at the outermost function that matches",
                  [this](Value text) { refinements_.ignore_callees = checked_regex(text); });
  }

  void add_layout() {
    flags_.group("Layout");
    flag(Scope::rows, "--stdio", "Print the table (the default)", [] {});
    option(Scope::table, "-t,--field-separator", "TEXT", "Between the columns, in perf's layout",
           [this](Value text) {
             if (text.empty() || text.find('.') != std::string::npos)
               throw UsageError("the separator can neither be empty nor have a dot");
             table_.separator = text;
           });
    option(Scope::table, "-w,--column-widths", "WIDTHS", "Of the first columns; 0 fits one",
           [this](Value text) {
             table_.widths.clear();
             for (const std::string_view width : os::split_list(text)) {
               table_.widths.push_back(
                   static_cast<std::size_t>(parse_integer(std::string(width), 0, 10'000)));
             }
             if (table_.widths.empty()) throw UsageError("no width is given");
           });
    add_stdio_color_flag(flags_);
  }

  void add_filters() {
    flags_.group("Samples");
    request_.profile.filters.add_names_to(flags_, {"-c", "-d", "-S"});
    request_.profile.filters.add_switches_to(flags_);
    option(Scope::rows, "--symbol-filter", "TEXT", "Only functions whose names contain this",
           [this](Value text) { table_.name_part = text; });
    flags_.flag("-U,--hide-unresolved", "Only samples and calls that have a symbol",
                refinements_.resolved_only);
    flags_.flag("-x,--exclude-other", "Only samples that have a --parent",
                refinements_.needs_parent);
    add_percentage_flag(flags_, [this](bool relative) {
      relative_ = relative;
      if (!relative) note_use("--percentage absolute", Scope::rows);
    });
  }

  static std::string checked_regex(Value text) {
    if (text.empty()) throw UsageError("the expression is empty");
    const analysis::FunctionRegex check(text);
    return text;
  }

  void settle_views() {
    const ViewFlags& view = request_.view;
    if (has_parent_ && !refinements_.needs_parent) note_use("--parent", Scope::rows);
    if (request_.header.header) note_use("--header", Scope::table);
    view.check(view.json ? table_option_ : rows_option_);
    if (request_.header.only) view.check("--header-only");
    if (request_.stats) {
      view.check("--stats");
      if (shapes_profile_ || refinements_.resolved_only || refinements_.needs_parent ||
          !request_.profile.filters.given().empty() || request_.profile.wall ||
          !request_.profile.options.events.empty() || !request_.input.more_paths.empty()) {
        throw UsageError("--stats counts all records of one file",
                         "give it no filter, other file or option of the table");
      }
    }
    if (inverted_ && !has_graph_option_) table_.graph.emplace();
    if (inverted_ && table_.graph) table_.graph->order = analysis::GraphOptions::Order::caller;
    const bool is_folded =
        table_.graph && table_.graph->layout == analysis::GraphOptions::Layout::folded;
    table_.for_scripts =
        !view.json && (table_.quiet || is_folded || !table_.separator.empty() || fields_);
    if (table_.hierarchy && (table_.graph || table_.group_by || fields_ || children_ == true)) {
      throw UsageError("--hierarchy shows only each row's own samples, of one event",
                       "leave out -g, -F, --group and --children");
    }
    table_.most_rows = most_rows_.value_or(table_.for_scripts ? 0 : view.usual_rows());
    table_.brief_names = view.is_for_a_terminal() && !table_.for_scripts;
    table_.how_to_see_all_rows = "--rows 0 shows all.";
  }

  /// The keys and numbers that --sort asks for, or the usual ones.
  [[nodiscard]] Columns sorted_columns() const {
    Columns columns;
    if (!sort_.replaces && !(fields_ && fields_->replaces)) {
      if (request_.profile.wall) columns.emplace_back(SortKey::state);
      if (table_.for_scripts || table_.hierarchy) columns.emplace_back(SortKey::comm);
      text::add_columns(columns, {SortKey::dso, SortKey::sym});
    }
    text::add_columns(columns, sort_.columns);
    if (has_parent_) text::add_columns(columns, {SortKey::parent});
    return columns;
  }

  void settle_columns() {
    const Columns sorted = sorted_columns();
    const bool has_all_fields = fields_ && fields_->replaces;
    Columns& columns = table_.columns;
    table_.totals = children_.value_or(!table_.hierarchy);
    if (has_all_fields) {
      columns = fields_->columns;
      table_.order_by = sorted;
      text::add_columns(table_.order_by, columns);
    } else {
      columns = {Measure::self};
      if (table_.totals)
        columns.insert(table_.for_scripts ? columns.begin() : columns.end(), Measure::total);
    }
    if (modes_) text::add_columns(columns, {Measure::kernel, Measure::user});
    if (samples_ || !table_.for_scripts) text::add_columns(columns, {Measure::samples});
    if (periods_) text::add_columns(columns, {Measure::period});
    if (fields_) text::add_columns(columns, fields_->columns);
    text::add_columns(columns, sorted);
    if (!table_.totals && has_column(columns, Measure::total)) {
      throw UsageError("overhead_children is the total of a row",
                       "leave out --no-children and --hierarchy");
    }
    const bool by_total =
        children_.value_or(table_.for_scripts || has_column(sorted, Measure::total));
    if (table_.totals && by_total) table_.order = analysis::Profile::Order::total;
    // As in perf, the keys that come before "overhead" order the rows first.
    const bool keys_lead =
        has_column(sorted, Measure::self) && sorted[0] != text::Column(Measure::self);
    if (keys_lead && !has_all_fields && table_.order != analysis::Profile::Order::total)
      table_.order_by = sorted;

    if (verbose_) {
      for (Columns* list : {&columns, &table_.order_by})
        std::ranges::replace(*list, text::Column(SortKey::dso), text::Column(SortKey::path));
    }
    table_.keys = text::keys_among(columns);
    if (!time_option_.empty() && std::ranges::count(table_.keys, SortKey::time) == 0)
      throw UsageError(time_option_ + " is for the key time", "add --sort time");
    if (table_.hierarchy && table_.keys.empty())
      throw UsageError("--hierarchy needs keys", "give some with --sort");
    if (table_.for_scripts && !has_all_fields && !table_.hierarchy) drop_filtered_columns();
  }

  /// perf leaves a key's column out if a filter allows only one label in it, unless all would go.
  void drop_filtered_columns() {
    const FilterFlags& filters = request_.profile.filters;
    Columns kept = table_.columns;
    if (filters.live_filter().comms.size() == 1) std::erase(kept, text::Column(SortKey::comm));
    if (filters.code().dsos.size() == 1) std::erase(kept, text::Column(SortKey::dso));
    if (filters.code().symbols.size() == 1) std::erase(kept, text::Column(SortKey::sym));
    if (!text::keys_among(kept).empty()) table_.columns = std::move(kept);
  }

  void settle_profile() {
    const ViewFlags& view = request_.view;
    ProfileFlags& profile = request_.profile;
    profile.counts_other_threads = relative_ == false;
    const decode::SampleFilter& tasks = profile.filters.live_filter();
    if (profile.wall && profile.counts_other_threads &&
        !(tasks.processes.empty() && tasks.threads.empty()))
      throw UsageError("shares of wall time are always of the chosen threads");
    if (relative_ == true && !table_.name_part.empty()) {
      throw UsageError("--symbol-filter only hides rows, so shares cannot be relative to it",
                       "name the functions with -S");
    }
    refinements_.relative = relative_.value_or(view.folded || view.html);
    table_.code = profile.filters.code();

    analysis::SortKeys& keys = profile.options.keys;
    keys = table_.keys;
    if (view.folded) keys = {SortKey::comm, SortKey::sym};
    if (view.html) keys = {SortKey::comm, SortKey::pid, SortKey::tid, SortKey::sym};
    if (table_.graph || !table_.code.empty() || !table_.name_part.empty())
      keys.push_back(SortKey::sym);
    if (table_.graph && table_.graph->by_line) keys.push_back(SortKey::srcline);
    if (has_column(table_.columns, Measure::kernel) || has_column(table_.columns, Measure::user))
      keys.push_back(SortKey::mode);
    profile.options.stacks = table_.totals || table_.graph;
    profile.options.history = view.html.has_value();
    profile.state_frames = view.folded || view.html;
    profile.check();
  }

  ReportRequest& request_;
  text::TableStyle& table_ = request_.table;
  analysis::Refinements& refinements_ = request_.profile.options.refinements;
  Flags flags_{"report [OPTIONS] [FILE...]",
               "Show a recording's hottest functions, as a table, as folded stacks or as a page."};

  /// The last options given of those scopes, for the error if another view is chosen.
  std::string rows_option_;
  std::string table_option_;
  std::string time_option_;
  ColumnList sort_;
  std::optional<ColumnList> fields_;
  std::optional<bool> children_;
  std::optional<bool> relative_;
  std::optional<std::size_t> most_rows_;
  bool shapes_profile_ = false;
  bool has_parent_ = false;
  bool has_graph_option_ = false;
  bool inverted_ = false;
  bool samples_ = false;
  bool periods_ = false;
  bool modes_ = false;
  bool verbose_ = false;
};

}  // namespace

bool parse_report_flags(const Words& words, ReportRequest& request) {
  return ReportFlags(request).parse(words);
}

}  // namespace collect::tool
