#include "export/html/page.h"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "export/html/page_data.h"
#include "export/html/page_figures.h"
#include "export/html/page_timeline.h"
#include "os/text.h"
#include "symbols/brief_name.h"

namespace collect::html {
namespace {

using PageJson = nlohmann::json;

/// The files in page/, put together by the build.
constexpr char kPageSource[] =
#include "page.inc"
    ;

/// The CSS class that gives the function's boxes their colour.
std::string_view kind_of(const symbols::Function& function) {
  if (function.dso == symbols::Symbolizer::kFileOfLabels) {
    // The labels of wall time are such as "[blocked: lock]".
    for (const std::string_view state : {"running", "runnable", "blocked"}) {
      if (function.name.find(state) == 1) return state;
    }
    return "unseen";
  }
  if (!function.resolved) return "unknown";
  if (function.in_kernel) return "kernel";
  const std::string& dso = function.dso;
  const bool shared = dso.ends_with(".so") || dso.find(".so.") != std::string::npos;
  return shared || dso == "[vdso]" ? "library" : "program";
}

/// The page's lists of frames and of files. Nodes refer to a frame by its index, so that each name
/// is stored once.
class FrameList {
 public:
  using Kind = analysis::CallTree::Kind;
  using Label = analysis::CallTree::Label;

  FrameList(PageJson& data, const analysis::Profile& profile) : data_(data), profile_(profile) {}

  std::size_t find_or_add(Label label) {
    const auto [found, is_new] = frame_ids_.try_emplace(label, frame_ids_.size());
    if (!is_new) return found->second;
    if (label.kind == Kind::root) append("all", "", "task");
    if (label.kind == Kind::comm) append(profile_.origin(label.word).comm, "", "task");
    if (label.kind == Kind::rare_calls) append("[rare calls]", "", "rare");
    if (label.kind == Kind::call) {
      const analysis::Call call{label.word};
      const symbols::Function& function = profile_.function(call);
      append(function.name, function.dso, kind_of(function), call.inlined());
    }
    return found->second;
  }
  [[nodiscard]] bool contains(Label label) const { return frame_ids_.contains(label); }

 private:
  void append(std::string_view name, std::string_view file, std::string_view kind,
              bool inlined = false) {
    const auto [found, is_new] = file_ids_.try_emplace(file, file_ids_.size());
    if (is_new) data_["files"].push_back(os::printable(file));
    data_["frames"].push_back({os::printable(name), found->second, kind, inlined ? 1 : 0});
    const std::string brief = symbols::brief_name(name);
    if (kind != "task" && brief != name) data_["frames"].back().push_back(os::printable(brief));
  }

  PageJson& data_;
  const analysis::Profile& profile_;
  std::map<std::string_view, std::size_t> file_ids_;
  std::map<Label, std::size_t> frame_ids_;
};

/// Writes the members that `CallTree` in page/model.js reads.
void add_tree(PageJson& data, const analysis::Profile& profile, const analysis::CallTree& tree) {
  FrameList frames(data, profile);
  const auto list = [&](const char* name) -> PageJson& { return data[name] = PageJson::array(); };
  PageJson& parents = list("parents");
  PageJson& node_frames = list("node_frames");
  for (const analysis::CallTree::Node& node : tree.nodes) {
    parents.push_back(node.parent);
    node_frames.push_back(frames.find_or_add(node.label));
  }
  PageJson& cut_nodes = list("cut_nodes");
  PageJson& cut_hidden = list("cut_hidden");
  for (const analysis::CallTree::CutStack& stack : tree.cut_stacks) {
    cut_nodes.push_back(stack.node);
    cut_hidden.push_back(stack.hidden_node);
  }
  // A hidden node's parent is mostly the node just before it, so the distance is shorter to write.
  PageJson& hidden_steps = list("hidden_steps");
  PageJson& hidden_frames = list("hidden_frames");
  for (std::size_t id = 0; id < tree.hidden.nodes.size(); ++id) {
    const auto [parent, word] = tree.hidden.nodes[id];
    hidden_steps.push_back(id - parent);
    hidden_frames.push_back(id == 0 ? 0 : frames.find_or_add(tree.hidden_label(word)));
  }
  PageJson& left_out = list("left_out_frames");
  if (tree.hidden.left_out.empty()) left_out = nullptr;
  for (const std::uint32_t word : tree.hidden.left_out) {
    const analysis::CallTree::Label label = tree.hidden_label(word);
    if (frames.contains(label)) left_out.push_back(frames.find_or_add(label));
  }
}

/// Flattens one event's cells into the list of numbers that `forEachCell` in page/model.js reads.
/// Each series is its thread, its place and the number of its cells. Each cell is then its slice
/// (as the distance from the previous cell's), its samples and, if `with_periods`, its period.
PageJson encode(const PageFigures::Table& table, std::size_t event, bool with_periods) {
  std::vector<std::uint64_t> numbers;
  const analysis::TimeCells::Cell* previous = nullptr;
  std::size_t count_at = 0;
  for (const analysis::TimeCells::Cell& cell : table.cells.cells()) {
    const auto [its_event, thread, place] = table.series(cell.series);
    if (its_event != event) continue;
    const bool starts = previous == nullptr || previous->series != cell.series;
    if (starts) {
      numbers.insert(numbers.end(), {thread, place, 0});
      count_at = numbers.size() - 1;
    }
    ++numbers[count_at];
    numbers.insert(numbers.end(),
                   {cell.slice - (starts ? 0 : previous->slice), cell.tally.samples});
    if (with_periods) numbers.push_back(cell.tally.period);
    previous = &cell;
  }
  return {{"slice_ns", table.cells.slice_ns()}, {"cells", numbers}};
}

/// The period that all of the event's samples have, so that cells need not store it; or else 0.
std::uint64_t common_period(const PageFigures& figures, std::size_t event, analysis::Tally total) {
  if (total.period == 0) return 1;
  const std::uint64_t period = total.period / total.samples;
  for (const PageFigures::Table* table : {&figures.stacks, &figures.rates}) {
    for (const analysis::TimeCells::Cell& cell : table->cells.cells()) {
      if (table->series(cell.series).event == event &&
          cell.tally.period != period * cell.tally.samples)
        return 0;
    }
  }
  return period;
}

/// One object for each lane of the timeline.
PageJson describe_lanes(const std::vector<Lane>& lanes) {
  const auto pairs = [](const std::vector<analysis::GapLog::Span>& spans) {
    PageJson list = PageJson::array();
    for (const auto& [from, to] : spans) list.push_back({from, to});
    return list;
  };
  PageJson list;
  for (const Lane& lane : lanes) {
    list.push_back({{"cpu", number(lane.cpu)},
                    {"lost", lane.totals.lost},
                    {"missed_periods", lane.totals.missed_periods},
                    {"throttled", lane.totals.throttles},
                    {"lost_at", pairs(lane.lost_at)},
                    {"throttled_at", pairs(lane.throttled_at)}});
  }
  return list;
}

}  // namespace

std::string make_page(const analysis::Findings& findings, PageText text) {
  const analysis::Profile& profile = findings.profile;
  const PageFigures figures = page_figures(profile, findings.history);
  const std::uint64_t span = timeline_span(findings);
  PageJson data = {{"span_ns", span},
                   {"sampled_ns", findings.history.span},
                   {"is_wall_time", findings.is_wall_time},
                   {"threads", PageJson::array()}};
  add_tree(data, profile, figures.tree);
  for (const PageFigures::Thread& thread : figures.threads) {
    data["threads"].push_back({{"name", os::printable(thread.name)},
                               {"pid", number(thread.pid)},
                               {"tid", number(thread.tid)}});
  }
  for (const std::size_t event : findings.events()) {
    const std::uint64_t period = common_period(figures, event, profile.total(event));
    data["events"].push_back(
        {{"name", os::printable(findings.metadata.events[event].name)},
         {"samples", profile.total(event).samples},
         {"period", period},
         {"is_clock", analysis::counts_nanoseconds(findings.metadata.events[event].attr)},
         {"cpus", describe_lanes(timeline_lanes(findings, figures, event, span))},
         {"stacks", encode(figures.stacks, event, period == 0)},
         {"rates", encode(figures.rates, event, period == 0)}});
  }
  if (figures.tree.samples_cut_short != 0) {
    text.warnings.push_back(fmt::format(
        "To keep this page small, [rare calls] stands for a part of the stack in {:.2f}% of the "
        "samples. {}",
        analysis::percent(figures.tree.samples_cut_short, findings.samples()),
        text.how_to_see_rare_calls));
  }
  data.update({{"title", text.title},
               {"summary", text.summary},
               {"loss", text.loss},
               {"causes", text.causes},
               {"warnings", text.warnings}});
  data["facts"] = PageJson::array();
  for (const auto& [label, value] : text.facts)
    data["facts"].push_back(PageJson::array({label, value}));

  return page_with_data({kPageSource, sizeof kPageSource - 1}, data);
}

}  // namespace collect::html
