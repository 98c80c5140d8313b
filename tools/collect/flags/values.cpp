#include "flags/values.h"

#include <collect/error.h>
#include <fmt/core.h>
#include <pwd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <ctime>
#include <span>

#include "event/terms.h"
#include "os/cpus.h"
#include "os/mapping.h"
#include "os/text.h"
#include "os/units.h"

namespace collect::tool {
namespace {

using Unit = std::pair<std::string_view, std::uint64_t>;

constexpr std::array<Unit, 6> kSizeUnits = {
    {{"", 1}, {"B", 1}, {"K", kKiB}, {"M", kMiB}, {"G", kGiB}, {"T", 1024 * kGiB}}};
constexpr std::array<Unit, 6> kTimeUnits = {
    {{"", 1000}, {"ms", 1}, {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}}};

std::string_view unit_of(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of("0123456789."), text.size()));
}

std::optional<std::uint64_t> scaled(std::string_view text, std::string_view unit,
                                    std::span<const Unit> units, double most) {
  double value = 0;
  const char* end = unit_of(text).data();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  for (const auto& [name, scale] : units) {
    const double product = std::round(value * static_cast<double>(scale));
    if (name == unit && error == std::errc{} && stop == end && product >= 1 && product <= most) {
      return static_cast<std::uint64_t>(product);
    }
  }
  return std::nullopt;
}

}  // namespace

std::int64_t parse_integer(const std::string& text, std::int64_t least, std::int64_t most) {
  const bool hex = text.starts_with("0x");
  const auto value = os::parse_integer<std::int64_t>(text.substr(hex ? 2 : 0), hex ? 16 : 10);
  if (value && *value >= least && *value <= most) return *value;
  throw UsageError(
      most >= INT_MAX
          ? fmt::format("{} is not a whole number of at least {}", os::quote(text), least)
          : fmt::format("{} is not a whole number from {} to {}", os::quote(text), least, most));
}

std::uint64_t parse_size(const std::string& text) {
  // K, k, KB and KiB all mean 1024.
  std::string unit(unit_of(text));
  if (unit.size() > 1 && (unit.substr(1) == "B" || unit.substr(1) == "iB")) unit.resize(1);
  if (unit.size() == 1)
    unit[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(unit[0])));
  if (const auto bytes = scaled(text, unit, kSizeUnits, 0x1p60)) return *bytes;
  throw UsageError(os::quote(text) + " is not a size", "write it as 512K, 64M or 2G");
}

std::chrono::milliseconds parse_duration(const std::string& text) {
  constexpr double kCenturyMs = 3.2e12;
  if (const auto time = scaled(text, unit_of(text), kTimeUnits, kCenturyMs)) {
    return std::chrono::milliseconds(*time);
  }
  throw UsageError(os::quote(text) + " is not a time", "write it as 200ms, 10s, 5m, 2h or 1d");
}

std::uint64_t parse_ring_size(const std::string& text) {
  if (text.find(',') != std::string::npos) {
    throw UsageError("the size after the comma is for AUX tracing, which is not supported");
  }
  if (!unit_of(text).empty()) return parse_size(text);
  return static_cast<std::uint64_t>(parse_integer(text, 1, INT_MAX)) * os::page_size();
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

unsigned parse_user(const std::string& text) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> strings{};
  ::getpwnam_r(text.c_str(), &entry, strings.data(), strings.size(), &found);
  if (found != nullptr) return entry.pw_uid;
  if (const auto id = os::parse_integer<unsigned>(text)) return *id;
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
  const auto parts = os::split(text, ',');
  CallGraph graph{event::parse_call_graph_mode(parts[0])};
  if (parts.size() == 1) return graph;
  const std::string amount(parts[1]);
  if (parts.size() == 2 && graph.mode == CallGraph::Mode::dwarf) {
    graph.stack_bytes =
        event::checked_stack_bytes(static_cast<std::uint64_t>(parse_integer(amount, 1, INT_MAX)));
  } else if (parts.size() == 2 && graph.mode == CallGraph::Mode::frame_pointer) {
    graph.max_frames = static_cast<std::uint16_t>(parse_integer(amount, 1, UINT16_MAX));
  } else {
    throw UsageError("too many values in " + os::quote(text),
                     "use fp[,FRAMES], dwarf[,BYTES] or lbr");
  }
  return graph;
}

void parse_rotation(const std::string& text, Rotation& rotation) {
  if (text == "signal") return;
  // As in perf, the letter's case decides: 5M is a size and 5m a time.
  const std::string unit(unit_of(text));
  if (unit.empty() || unit.size() == text.size()) {
    throw UsageError(os::quote(text) + " is not a size, a time or 'signal'",
                     "write it as 100M or 30s");
  }
  const auto is_unit = [&](const Unit& known) { return known.first == unit; };
  if (std::any_of(kTimeUnits.begin(), kTimeUnits.end(), is_unit)) {
    rotation.interval = parse_duration(text);
  } else {
    rotation.bytes = parse_size(text);
  }
}

}  // namespace collect::tool
