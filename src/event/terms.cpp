#include "event/terms.h"

#include <collect/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "event/names.h"
#include "format/record.h"
#include "os/text.h"

namespace collect::event {
namespace {

const std::string& term_text(const Term& term) {
  if (!term.value) throw UsageError(fmt::format("term '{}' needs a value", term.name));
  return *term.value;
}

std::uint64_t term_in_range(const Term& term, std::uint64_t least, std::uint64_t most) {
  term_text(term);
  const std::uint64_t value = term_number(term);
  if (value < least || value > most) {
    throw UsageError(fmt::format("term '{}' must be from {} to {}", term.name, least, most));
  }
  return value;
}

struct CommonTerm {
  std::string_view name;
  void (*apply)(Event&, const Term&);
};

constexpr std::array<CommonTerm, 15> kCommonTerms = {{
    {"period",
     [](Event& event, const Term& term) {
       event.overrides.period = term_in_range(term, 1, INT64_MAX);
       event.overrides.frequency_hz.reset();
     }},
    {"freq",
     [](Event& event, const Term& term) {
       event.overrides.frequency_hz = term_in_range(term, 1, INT64_MAX);
       event.overrides.period.reset();
     }},
    {"name",
     [](Event& event, const Term& term) {
       event.name = term_text(term);
       event.overrides.named = true;
     }},
    {"on", [](Event& event, const Term& term) { event.overrides.on.push_back(term_text(term)); }},
    {"off", [](Event& event, const Term& term) { event.overrides.off.push_back(term_text(term)); }},
    {"call-graph",
     [](Event& event, const Term& term) {
       event.overrides.call_graph = parse_call_graph_mode(term_text(term));
     }},
    {"stack-size",
     [](Event& event, const Term& term) {
       event.overrides.stack_bytes = checked_stack_bytes(term_in_range(term, 1, INT64_MAX));
     }},
    {"max-stack",
     [](Event& event, const Term& term) {
       event.overrides.max_frames = term_in_range(term, 1, UINT16_MAX);
     }},
    {"branch_type",
     [](Event& event, const Term& term) {
       event.overrides.branch_filter =
           term_text(term) == "no" ? 0 : parse_branch_filter(*term.value);
     }},
    {"inherit",
     [](Event& event, const Term& term) { event.overrides.inherit = term_number(term) != 0; }},
    {"no-inherit",
     [](Event& event, const Term& term) { event.overrides.inherit = term_number(term) == 0; }},
    {"time",
     [](Event&, const Term& term) {
       if (term_number(term) == 0) throw UsageError("collect always records timestamps");
     }},
    {"config", [](Event& event, const Term& term) { event.attr.config = term_number(term); }},
    {"config1", [](Event& event, const Term& term) { event.attr.config1 = term_number(term); }},
    {"config2", [](Event& event, const Term& term) { event.attr.config2 = term_number(term); }},
}};

constexpr std::array kUnsupportedTerms = {"overwrite", "no-overwrite",    "aux-output",
                                          "percore",   "aux-sample-size", "nr",
                                          "metric-id", "config3"};

}  // namespace

bool apply_common_term(Event& event, const Term& term) {
  for (const CommonTerm& known : kCommonTerms) {
    if (known.name != term.name) continue;
    known.apply(event, term);
    return true;
  }
  if (std::count(kUnsupportedTerms.begin(), kUnsupportedTerms.end(), term.name) != 0) {
    throw UsageError(
        fmt::format("collect does not support the term '{}'", term.name),
        term.name.ends_with("overwrite") ? "`Output::flight_recorder` applies to all events" : "");
  }
  return false;
}

std::vector<std::string> common_term_names() {
  std::vector<std::string> names;
  names.reserve(kCommonTerms.size());
  for (const CommonTerm& known : kCommonTerms) names.emplace_back(known.name);
  return names;
}

std::uint64_t term_number(const Term& term) {
  const auto number = os::parse_number(term.value.value_or("1"));
  if (!number) throw UsageError(fmt::format("term {} needs a number", os::quote(term.name)));
  return *number;
}

void apply_modifiers(Event& event, std::string_view letters) {
  const auto has = [&](char letter) { return letters.find(letter) != std::string_view::npos; };
  perf_event_attr& attr = event.attr;
  if (has('u') || has('k') || has('h')) {
    attr.exclude_user = !has('u');
    attr.exclude_kernel = !has('k');
    attr.exclude_hv = !has('h');
  }
  event.overrides.chose_guest_mode = has('G') || has('H');
  if (event.overrides.chose_guest_mode) {
    attr.exclude_guest = !has('G');
    attr.exclude_host = !has('H');
  } else if (has('u') || has('p')) {
    attr.exclude_guest = 1;
  }
  const auto precision =
      std::min<std::ptrdiff_t>(std::count(letters.begin(), letters.end(), 'p'), 3);
  attr.precise_ip = static_cast<unsigned>(precision) & 3U;
  attr.exclude_idle = has('I');
  attr.pinned = has('D') && !event.is_member;
  attr.exclusive = has('e') && !event.is_member;
  event.overrides.reads_counts = has('S');
  event.overrides.most_precise = has('P');
  event.overrides.weak_group = has('W');
}

CallGraph::Mode parse_call_graph_mode(std::string_view typed) {
  const std::string text = os::lower_case(os::trim(typed));
  if (text == "fp") return CallGraph::Mode::frame_pointer;
  if (text == "dwarf") return CallGraph::Mode::dwarf;
  if (text == "lbr") return CallGraph::Mode::lbr;
  if (text == "no") return CallGraph::Mode::none;
  throw UsageError("unknown call graph mode " + os::quote(typed), "use fp, dwarf or lbr");
}

std::uint32_t checked_stack_bytes(std::uint64_t bytes) {
  if (bytes == 0 || bytes > format::kMaxRecordBytes) {
    throw UsageError(fmt::format("the stack size must be from 1 to {}", format::kMaxRecordBytes));
  }
  return static_cast<std::uint32_t>(format::round_up(bytes, 8));
}

}  // namespace collect::event
