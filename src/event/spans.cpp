#include "event/spans.h"

#include <collect/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "format/wait_events.h"
#include "os/elf_file.h"
#include "os/text.h"

namespace collect::event {
namespace {

constexpr const char* kSpanForms =
    "write `OffCpu::spans` as FILE:FUNCTION or START_EVENT..END_EVENT";

/// Where the ".." between two events is. One that stands beside a slash is part of a path.
std::size_t find_span_separator(std::string_view span) {
  for (std::size_t at = 0; (at = span.find("..", at)) != std::string_view::npos; at += 2) {
    if (!span.substr(at + 2).starts_with('/') && !span.substr(0, at).ends_with('/')) return at;
  }
  return std::string_view::npos;
}

/// A return probe replaces the return address on the stack, which misleads whatever else reads it.
void check_return_probe(const std::string& path, std::string_view function, os::Notes& notes) {
  const auto file = os::ElfFile::open(path);
  if (file && file->has_section(".go.buildinfo")) {
    throw UsageError(os::quote(path) + " is a Go program, which a probe on a return would crash",
                     "give `OffCpu::spans` two events: uprobe:FILE:FIRST..uprobe:FILE:LAST");
  }
  if (file && file->has_section(".gcc_except_table")) {
    notes.add(fmt::format(
        "an exception that leaves {} will abort the program while its return is probed; if that "
        "can happen, give `OffCpu::spans` two events instead",
        os::quote(function)));
  }
}

/// The texts of the start and end events.
std::array<std::string, 2> split_span(std::string_view span, os::Notes& notes) {
  if (const std::size_t dots = find_span_separator(span); dots != std::string_view::npos) {
    std::array texts{std::string(os::trim(span.substr(0, dots))),
                     std::string(os::trim(span.substr(dots + 2)))};
    if (texts[0].empty() || texts[1].empty()) {
      throw UsageError("the span " + os::quote(span) + " lacks an event", kSpanForms);
    }
    if (texts[0] == texts[1]) {
      throw UsageError("the span " + os::quote(span) + " starts and ends at the same event",
                       "name two different events");
    }
    return texts;
  }
  if (span.starts_with("usdt:")) {
    throw UsageError("a USDT probe marks only one end of a span",
                     "write usdt:FILE:FIRST..usdt:FILE:LAST");
  }
  const std::size_t colon = span.find(':');
  const std::string path(os::trim(span.substr(0, colon)));
  const std::string_view function =
      colon != std::string_view::npos ? os::trim(span.substr(colon + 1)) : "";
  if (path.empty() || function.empty())
    throw UsageError(os::quote(span) + " is not a span", kSpanForms);
  // The return value goes to the probe on the return, and every other argument to the first.
  const std::string start = fmt::format("uprobe:{}:{}", path, function);
  const std::vector<ItemSyntax> items = parse_events(start);
  const EventSyntax& probe = items.front().events.front();
  check_return_probe(path, probe.name, notes);
  std::array<std::string, 2> arguments;
  for (const Term& argument : probe.arguments) {
    const bool is_result = os::lower_case(*argument.value).find("$retval") != std::string::npos;
    arguments.at(is_result ? 1 : 0) +=
        fmt::format(" {}{}{}", argument.name, argument.name.empty() ? "" : "=", *argument.value);
  }
  std::array texts{start, start};
  for (const std::size_t edge : {0U, 1U})
    texts.at(edge).replace(probe.arguments_start, probe.arguments_size, arguments.at(edge));
  texts[1].replace(0, std::string_view("uprobe").size(), "uretprobe");
  return texts;
}

Event resolve_span_edge(const std::string& text, Lookup& lookup) {
  Events events = lookup.resolve({{text}});
  if (events.size() != 1 || !counts_hits(events[0])) {
    throw UsageError(os::quote(text) + " cannot mark a span",
                     "name one tracepoint, probe or breakpoint on each side of the dots");
  }
  if (!events[0].overrides.on.empty() || !events[0].overrides.off.empty()) {
    throw UsageError("an event of `OffCpu::spans` cannot toggle",
                     "give it to `Options::events` too");
  }
  return std::move(events[0]);
}

}  // namespace

Events resolve_spans(const std::vector<std::string>& spans, Lookup& lookup, os::Notes& notes) {
  Events events;
  std::vector<std::string_view> seen;
  for (const std::string& typed : spans) {
    const std::string_view span = os::trim(typed);
    if (std::ranges::count(seen, span) != 0) continue;
    const auto texts = split_span(span, notes);
    for (const bool is_end : {false, true}) {
      Event& event = events.emplace_back(resolve_span_edge(texts.at(is_end ? 1 : 0), lookup));
      event.name =
          fmt::format("{}{}", is_end ? format::kSpanEndPrefix : format::kSpanStartPrefix, span);
      event.overrides.named = true;
      event.overrides.period = 1;
      event.ignores_sampling = true;
      event.span = SpanEdge{static_cast<std::uint16_t>(seen.size()), is_end};
    }
    seen.push_back(span);
  }
  return events;
}

}  // namespace collect::event
