#include "analysis/profile/sort_keys.h"

#include <collect/error.h>

#include <algorithm>
#include <array>

#include "os/text.h"

namespace collect::analysis {
namespace {

struct KeyNames {
  std::string_view name;
  std::string_view heading;
  std::string_view perf_heading;
};
/// In the order of `SortKey`.
constexpr std::array<KeyNames, 15> kKeyNames = {{{"comm", "Command", "Command"},
                                                 {"pid", "PID", "Pid"},
                                                 {"tid", "TID", "Tid"},
                                                 {"cpu", "CPU", "CPU"},
                                                 {"dso", "File", "Shared Object"},
                                                 {"sym", "Function", "Symbol"},
                                                 {"state", "State", "State"},
                                                 {"srcline", "Line", "Source:Line"},
                                                 {"srcfile", "Source", "Source File"},
                                                 {"path", "File", "Shared Object"},
                                                 {"time", "From", "Time"},
                                                 {"trace", "Trace", "Trace output"},
                                                 {"parent", "Parent", "Parent symbol"},
                                                 {"cgroup", "Cgroup", "Cgroup"},
                                                 {"mode", "Mode", "Mode"}}};

constexpr const char* kKnownKeys =
    "the keys are comm, pid, tid, cpu, dso, path, sym, srcline, srcfile, time, trace, parent, "
    "cgroup and mode; trace is all of a tracepoint's fields";

const KeyNames& names_of(SortKey key) { return kKeyNames.at(static_cast<std::size_t>(key)); }

}  // namespace

bool is_about_code(SortKey key) {
  return key == SortKey::dso || key == SortKey::path || key == SortKey::sym || needs_lines({key});
}

bool needs_lines(const SortKeys& keys) {
  return std::ranges::any_of(
      keys, [](SortKey key) { return key == SortKey::srcline || key == SortKey::srcfile; });
}

SortKey parse_sort_key(std::string_view word) {
  std::string name = os::lower_case(word);
  if (name == "symbol") name = "sym";
  const auto found = std::ranges::find(kKeyNames, name, &KeyNames::name);
  if (found == kKeyNames.end()) throw UsageError("unknown key " + os::quote(word), kKnownKeys);
  return static_cast<SortKey>(found - kKeyNames.begin());
}

SortKeys parse_sort_keys(std::string_view text) {
  SortKeys keys;
  for (const std::string_view word : os::split_list(text)) {
    const SortKey key = parse_sort_key(word);
    if (std::ranges::count(keys, key) == 0) keys.push_back(key);
  }
  if (keys.empty()) throw UsageError("no key is given", kKnownKeys);
  return keys;
}

std::string_view name_of(SortKey key) { return names_of(key).name; }

std::string_view heading_of(SortKey key) { return names_of(key).heading; }

std::string_view perf_heading_of(SortKey key) { return names_of(key).perf_heading; }

}  // namespace collect::analysis
