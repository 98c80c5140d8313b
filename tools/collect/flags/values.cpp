#include "flags/values.h"

#include <collect/error.h>
#include <fmt/core.h>
#include <pwd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <ctime>
#include <system_error>

#include "event/terms.h"
#include "os/cpus.h"
#include "os/files.h"
#include "os/mapping.h"
#include "os/quantity.h"
#include "os/text.h"

namespace collect::tool {
namespace {

/// At each comma, unless an opening bracket before it is closed after it.
std::vector<std::string_view> split_outside_brackets(std::string_view text) {
  const auto is_balanced = [](std::string_view part) {
    return std::ranges::count(part, '<') == std::ranges::count(part, '>') &&
           std::ranges::count(part, '(') == std::ranges::count(part, ')') &&
           std::ranges::count(part, '[') == std::ranges::count(part, ']');
  };
  std::vector<std::string_view> items;
  while (!text.empty()) {
    const std::size_t first_comma = std::min(text.find(','), text.size());
    std::size_t end = first_comma;
    while (end < text.size() && !is_balanced(text.substr(0, end)))
      end = std::min(text.find(',', end + 1), text.size());
    // Such as "operator<", which nothing closes.
    if (!is_balanced(text.substr(0, end))) end = first_comma;
    items.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return items;
}

}  // namespace

std::int64_t parse_integer(const std::string& text, std::int64_t least, std::int64_t most) {
  const auto value = os::parse_whole_number(text);
  if (value && *value >= least && *value <= most) return *value;
  const bool is_open_ended = most >= INT_MAX && (!value || *value < least);
  throw UsageError(
      is_open_ended
          ? fmt::format("{} is not a whole number of at least {}", os::quote(text), least)
          : fmt::format("{} is not a whole number from {} to {}", os::quote(text), least, most));
}

std::uint64_t parse_size(const std::string& text) {
  if (const auto bytes = os::parse_size(text)) return *bytes;
  throw UsageError(os::quote(text) + " is not a size", "write it as 512K, 64M or 2G");
}

std::chrono::milliseconds parse_duration(const std::string& text) {
  if (const auto time = os::parse_duration(text, std::chrono::seconds(1))) return *time;
  throw UsageError(os::quote(text) + " is not a time", "write it as 200ms, 10s, 5m, 2h or 1d");
}

std::chrono::milliseconds parse_milliseconds(const std::string& text, std::int64_t least) {
  if (os::parse_whole_number(text))
    return std::chrono::milliseconds(parse_integer(text, least, INT_MAX));
  // "0.5" could mean seconds, as it does for --duration, so a fraction needs its unit.
  if (const auto time = os::parse_duration(text, {})) return *time;
  throw UsageError(os::quote(text) + " is not a time",
                   "write whole milliseconds, or a unit as in 1.5s");
}

std::chrono::nanoseconds parse_wait_time(const std::string& text) {
  if (const auto time = os::parse_short_duration(text, std::chrono::milliseconds(1))) return *time;
  throw UsageError(os::quote(text) + " is not a time above 0", "write it as 50us, 10ms or 1.5s");
}

double parse_percent(const std::string& text) {
  if (const auto percent = os::parse_percent(text)) return *percent;
  throw UsageError(os::quote(text) + " is not a number from 0 to 100");
}

std::uint64_t parse_ring_size(const std::string& text) {
  const auto sizes = os::split_list(text);
  if (sizes.size() > 1 || os::trim(text).starts_with(',')) {
    throw UsageError("the size after the comma is for AUX tracing, which is not supported");
  }
  const std::string size(sizes.empty() ? "" : sizes[0]);
  if (!os::unit_of(size).empty() && !os::parse_whole_number(size)) return parse_size(size);
  return static_cast<std::uint64_t>(parse_integer(size, 1, INT_MAX)) * os::page_size();
}

std::set<Cpu> parse_cpus(const std::string& text) {
  if (auto cpus = os::parse_cpu_list(text)) return *cpus;
  throw UsageError(os::quote(text) + " is not a list of CPUs", "write it as 0,2-5");
}

std::vector<int> parse_ids(const std::string& text, int least) {
  // Also as pidof and pgrep print them.
  std::string list = text;
  std::replace(list.begin(), list.end(), ',', ' ');
  std::vector<int> ids;
  for (std::string_view rest = os::trim(list); !rest.empty() || ids.empty();) {
    ids.push_back(
        static_cast<int>(parse_integer(std::string(os::take_word(rest)), least, INT_MAX)));
  }
  return ids;
}

std::vector<std::string> parse_names(const std::string& text) {
  constexpr std::string_view kFile = "file://";
  std::vector<std::string> names;
  const auto add = [&](std::string_view name) {
    if (!os::trim(name).empty()) names.emplace_back(os::trim(name));
  };
  for (const std::string_view item : split_outside_brackets(text)) {
    if (!os::trim(item).starts_with(kFile)) {
      add(item);
      continue;
    }
    const std::string path(os::trim(item).substr(kFile.size()));
    const auto lines = os::read_file(path);
    if (!lines) {
      const std::string cause = std::generic_category().message(errno);
      throw UsageError("cannot read " + os::quote(path) + ": " + cause,
                       "give a file with one name on each line");
    }
    for (const std::string_view line : os::split(*lines, '\n')) add(line);
  }
  if (names.empty()) throw UsageError("the list has no name");
  return names;
}

unsigned parse_user(const std::string& text) {
  const std::string name(os::trim(text));
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> strings{};
  ::getpwnam_r(name.c_str(), &entry, strings.data(), strings.size(), &found);
  if (found != nullptr) return entry.pw_uid;
  if (const auto id = os::parse_integer<unsigned>(name)) return *id;
  throw UsageError("there is no user " + os::quote(text), "give a name or a number");
}

int parse_clock(const std::string& text) {
  constexpr std::array<std::pair<std::string_view, int>, 9> kClocks = {{
      {"monotonic", CLOCK_MONOTONIC},
      {"mono", CLOCK_MONOTONIC},
      {"monotonic_raw", CLOCK_MONOTONIC_RAW},
      {"raw", CLOCK_MONOTONIC_RAW},
      {"realtime", CLOCK_REALTIME},
      {"real", CLOCK_REALTIME},
      {"boottime", CLOCK_BOOTTIME},
      {"boot", CLOCK_BOOTTIME},
      {"tai", CLOCK_TAI},
  }};
  std::string wanted = os::lower_case(os::trim(text));
  if (wanted.starts_with("clock_")) wanted.erase(0, 6);
  for (const auto& [name, id] : kClocks) {
    if (wanted == name || wanted == std::to_string(id)) return id;
  }
  throw UsageError("unknown clock " + os::quote(text),
                   "use monotonic, monotonic_raw, realtime, boottime or tai");
}

Capture parse_capture(const std::string& text) {
  const std::string name = os::lower_case(os::trim(text));
  if (name == "auto") return Capture::automatic;
  if (name == "bpf") return Capture::bpf;
  if (name == "perf") return Capture::perf;
  throw UsageError("unknown capture path " + os::quote(text), "use auto, bpf or perf");
}

CallGraph parse_call_graph(const std::string& text) {
  const auto parts = os::split_list(text);
  CallGraph graph{event::parse_call_graph_mode(os::lower_case(parts.empty() ? "" : parts[0]))};
  if (parts.size() == 1) return graph;
  const std::string amount(parts.at(1));
  if (parts.size() == 2 && graph.mode == CallGraph::Mode::dwarf) {
    graph.stack_bytes = event::checked_stack_bytes(
        os::parse_whole_number(amount)
            ? static_cast<std::uint64_t>(parse_integer(amount, 1, INT_MAX))
            : parse_size(amount));
  } else if (parts.size() == 2 && graph.mode == CallGraph::Mode::frame_pointer) {
    graph.max_frames = static_cast<std::uint16_t>(parse_integer(amount, 1, UINT16_MAX));
  } else {
    throw UsageError("too many values in " + os::quote(text),
                     "use fp[,FRAMES], dwarf[,BYTES] or lbr");
  }
  return graph;
}

void parse_rotation(const std::string& text, Rotation& rotation) {
  if (os::lower_case(os::trim(text)) == "signal") return;
  const std::string_view unit = os::unit_of(text);
  const auto bytes = os::parse_size(text);
  const auto interval = os::parse_duration(text, {});
  // Only one unit is of both kinds. As in perf, its case decides: 5M is a size and 5m a time.
  if (interval && unit != "M") {
    rotation.interval = *interval;
  } else if (bytes && !unit.empty()) {
    rotation.bytes = *bytes;
  } else {
    throw UsageError(os::quote(text) + " is not a size, a time or 'signal'",
                     "write it as 100M or 30s");
  }
}

}  // namespace collect::tool
