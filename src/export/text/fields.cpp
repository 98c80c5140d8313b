#include "export/text/fields.h"

#include <collect/error.h>
#include <fmt/core.h>

#include <algorithm>

#include "os/text.h"

namespace collect::text {
namespace {

/// In the order of their bits.
constexpr std::array kFieldNames = {"comm",  "pid",  "tid", "cpu", "time",   "period", "event",
                                    "trace", "addr", "ip",  "sym", "symoff", "dso",    "srcline"};
/// By PERF_TYPE_*.
constexpr std::array kKindNames = {"hw", "sw", "trace", "cache", "raw", "break"};

std::size_t index_of(std::string_view name, std::span<const char* const> names,
                     std::string_view what) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  throw UsageError(fmt::format("collect has no {} {}", what, os::quote(name)),
                   "choose from " + os::join({names.begin(), names.end()}, ", "));
}

}  // namespace

void Style::choose_fields(std::string_view typed) {
  const std::string lower = os::lower_case(typed);
  std::string_view text = lower;
  std::span<Choice> chosen = choices_;
  if (const std::size_t colon = text.find(':'); colon != std::string_view::npos) {
    chosen =
        chosen.subspan(index_of(os::trim(text.substr(0, colon)), kKindNames, "kind of event"), 1);
    text.remove_prefix(colon + 1);
  }
  const auto names = os::split_list(text);
  Choice given{.replaces = names.empty()};
  bool relative = false;
  for (const std::string_view name : names) {
    const bool has_sign = name.starts_with('+') || name.starts_with('-');
    const unsigned bit =
        1U << index_of(os::trim(name.substr(has_sign ? 1 : 0)), kFieldNames, "field");
    (name.starts_with('-') ? given.removed : given.added) |= bit;
    (has_sign ? relative : given.replaces) = true;
  }
  if (relative && given.replaces) throw UsageError("either list the fields, or give each a + or -");
  for (Choice& choice : chosen) {
    if (given.replaces) choice = given;
    choice.added = (choice.added | given.added) & ~given.removed;
    choice.removed = (choice.removed | given.removed) & ~given.added;
  }
}

bool Style::asks_for(unsigned field) const {
  return std::any_of(choices_.begin(), choices_.end(),
                     [&](const Choice& choice) { return choice.added & field; });
}

unsigned Style::fields_for(const format::EventDescription& event) const {
  const perf_event_attr& attr = event.attr;
  const Choice& choice = choices_.at(std::min<std::size_t>(attr.type, PERF_TYPE_MAX));
  const bool tracepoint = attr.type == PERF_TYPE_TRACEPOINT;
  const bool chain = (attr.sample_type & PERF_SAMPLE_CALLCHAIN) && !hide_call_graph;
  unsigned usual = kComm | kTid | kCpu | kTime | kEvent | (tracepoint ? kTrace : kPeriod);
  if (!tracepoint || chain) usual |= kIp | kSym | kSymoff | kDso;
  if (json) usual |= kPid | kPeriod | kIp | kSym | kSymoff | kDso | kAddr;

  constexpr std::array<std::pair<unsigned, std::uint64_t>, 5> kNeeds = {{
      {kPid | kTid, PERF_SAMPLE_TID},
      {kCpu, PERF_SAMPLE_CPU},
      {kTime, PERF_SAMPLE_TIME},
      {kAddr, PERF_SAMPLE_ADDR},
      {kIp | kSrcline, PERF_SAMPLE_IP},
  }};
  unsigned lacking = 0;
  for (const auto& [fields, needed] : kNeeds) lacking |= attr.sample_type & needed ? 0 : fields;
  const bool never_samples = attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_DUMMY;
  if (const unsigned missing = choice.added & lacking; missing != 0 && !never_samples) {
    throw UsageError(fmt::format("samples of {} have no field '{}'", os::quote(event.name),
                                 kFieldNames.at(static_cast<std::size_t>(__builtin_ctz(missing)))),
                     "leave that field out, or record with `Sampling::with_cpu` for cpu and "
                     "`Sampling::with_data_address` for addr");
  }
  unsigned wanted = ((choice.replaces ? 0 : usual) | choice.added) & ~choice.removed;
  // A line is printed under the address that it belongs to.
  if (wanted & kSrcline) wanted |= kIp;
  return wanted & ~lacking & (tracepoint ? ~0U : ~kTrace);
}

}  // namespace collect::text
