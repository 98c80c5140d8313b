#include <fmt/core.h>

#include <algorithm>

#include "commands/subcommands.h"
#include "decode/payloads.h"
#include "event/attr_text.h"
#include "export/text/header_text.h"
#include "flags/reading_flags.h"
#include "os/text.h"

namespace collect::tool {
namespace {

std::string trace_fields_text(const perf_event_attr& attr, const decode::Payloads& payloads) {
  if (attr.type != PERF_TYPE_TRACEPOINT) return "(not a tracepoint)";
  const decode::TracepointFormat* layout = payloads.format_of(attr.config);
  if (layout == nullptr) return "(its format is not in the recording)";
  Words names;
  for (const decode::TracepointField& field : layout->fields) {
    if (!field.is_common) names.push_back(field.name);
  }
  return names.empty() ? "(no trace field)" : "trace_fields: " + os::join(names, ",");
}

void print_event_groups(const format::Metadata& metadata) {
  for (std::size_t i = 0; i < metadata.events.size();) {
    const auto group = std::ranges::find(metadata.groups, i, &format::GroupDescription::leader);
    const bool leads = group != metadata.groups.end() && group->size > 1;
    fmt::print("{}\n",
               os::printable(leads ? text::group_text(metadata, *group) : metadata.events[i].name));
    i += leads ? group->size : 1;
  }
}

}  // namespace

int evlist(const Words& words) {
  Input input;
  bool attrs = false;
  bool rates = false;
  bool groups = false;
  bool trace_fields = false;
  Flags flags("evlist [OPTIONS] [FILE]", "List a recording's events, as perf evlist does.");
  input.add_flags(flags);
  flags.flag("-F,--freq", "With each one's frequency or period", rates);
  flags.flag("-v,--verbose", "With each one's whole perf_event_attr", attrs);
  flags.flag("--trace-fields", "With each tracepoint's fields", trace_fields);
  flags.flag("-g,--group", "The events of a group together, in braces", groups);
  if (!input.parse(flags, words)) return 0;
  if (groups && (attrs || rates || trace_fields))
    throw UsageError("-g shows only names", "leave out -g, or the other options");

  perfdata::Recording recording = input.open();
  const format::Metadata& metadata = recording.describe();
  if (groups) {
    print_event_groups(metadata);
    return 0;
  }
  const decode::Payloads payloads(metadata.tracing.value_or(format::TracingData{}));
  for (const format::EventDescription& each : metadata.events) {
    const perf_event_attr& attr = each.attr;
    Words details;
    if (attrs) {
      details.push_back(event::attr_text(attr, ": "));
    } else if (rates) {
      details.push_back(
          fmt::format("sample_{}={}", attr.freq ? "freq" : "period", attr.sample_period));
    }
    if (trace_fields) details.push_back(trace_fields_text(attr, payloads));
    fmt::print("{}\n",
               os::printable(each.name + (details.empty() ? "" : ": ") + os::join(details, ", ")));
  }
  return 0;
}

}  // namespace collect::tool
