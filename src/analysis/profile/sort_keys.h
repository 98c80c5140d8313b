#pragma once

#include <string_view>
#include <vector>

namespace collect::analysis {

/// What tells the rows of a table apart. Only wall time has a `state`. The keys from `time` on are
/// a sample's notes: texts that `SampleRefiner` makes for it.
enum class SortKey {
  comm,
  pid,
  tid,
  cpu,
  dso,
  sym,
  state,
  srcline,
  srcfile,
  path,
  time,
  trace,
  parent,
  cgroup,
  mode,
};
using SortKeys = std::vector<SortKey>;

/// Whether the key's label comes from a frame, and not from a sample's origin.
bool is_about_code(SortKey key);
inline bool is_note(SortKey key) { return key >= SortKey::time; }
/// Whether any of the keys needs source lines.
bool needs_lines(const SortKeys& keys);

/// Takes one key as a person types it. Throws UsageError.
SortKey parse_sort_key(std::string_view word);
/// Parses a list such as "comm,sym". Throws UsageError.
SortKeys parse_sort_keys(std::string_view text);
/// As it is typed, such as "sym".
std::string_view name_of(SortKey key);
/// The title of the key's column, such as "Function".
std::string_view heading_of(SortKey key);
/// The title that perf gives it, such as "Symbol".
std::string_view perf_heading_of(SortKey key);

}  // namespace collect::analysis
