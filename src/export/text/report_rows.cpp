#include "export/text/report_rows.h"

#include <algorithm>

#include "analysis/profile/function_pattern.h"

namespace collect::text {
namespace {

using analysis::Profile;
using analysis::SortKey;
using ProfileRows = std::vector<Profile::Row>;

bool comes_first(const Profile::Row& a, const Profile::Row& b, const TableStyle& style) {
  for (const Column& column : style.order_by) {
    if (const auto* measure = std::get_if<Measure>(&column)) {
      if (measure_of(a, *measure) == measure_of(b, *measure)) continue;
      return measure_of(a, *measure) > measure_of(b, *measure);
    }
    const SortKey key = std::get<SortKey>(column);
    const std::string& left = label_of(a, key, style);
    const std::string& right = label_of(b, key, style);
    const bool is_number =
        key == SortKey::pid || key == SortKey::tid || key == SortKey::cpu || key == SortKey::time;
    if (is_number && left.size() != right.size()) return left.size() < right.size();
    if (left != right) return left < right;
  }
  return false;
}

/// The rows for the first key, each followed by its rows for the first two, and so on.
ProfileRows nested_rows(const Profile& profile, std::size_t event, const TableStyle& style,
                        const analysis::CallChoice& calls) {
  // A row's place is the ranks of the rows above it and then its own.
  std::map<std::vector<std::string>, std::vector<std::size_t>> places;
  ProfileRows all;
  for (analysis::SortKeys keys; const SortKey key : style.keys) {
    keys.push_back(key);
    for (Profile::Row& row : profile.rows(event, style.order, keys, calls)) {
      std::vector<std::size_t> place = places[{row.labels.begin(), row.labels.end() - 1}];
      place.push_back(all.size());
      places[row.labels] = std::move(place);
      all.push_back(std::move(row));
    }
  }
  std::ranges::sort(all, [&](const Profile::Row& a, const Profile::Row& b) {
    return places.at(a.labels) < places.at(b.labels);
  });
  return all;
}

void add_empty_rows(ProfileRows& rows, ProfileRows others) {
  std::set<std::vector<std::string>> known;
  for (const Profile::Row& row : rows) known.insert(row.labels);
  for (Profile::Row& other : others) {
    if (!known.contains(other.labels))
      rows.push_back({std::move(other.labels), {}, {}, other.origin, other.call});
  }
}

}  // namespace

analysis::CallChoice chosen_calls(const Profile& profile, const TableStyle& style) {
  if (style.code.empty() && style.name_part.empty()) return {};
  std::set<std::string_view> names;
  for (std::uint32_t word = 0; word < profile.call_limit(); word += 2)
    names.insert(profile.function({word}).name);
  symbols::CodeChoice exact{style.code.dsos, {}};
  for (const std::string& typed : style.code.symbols) {
    exact.symbols.insert(typed);
    for (const std::string_view name : analysis::functions_named(typed, names))
      exact.symbols.emplace(name);
  }
  analysis::CallChoice calls;
  for (std::uint32_t word = 0; word < profile.call_limit(); ++word) {
    const symbols::Function& function = profile.function({word});
    calls.shown.push_back(exact.allows(function) &&
                          function.name.find(style.name_part) != std::string::npos);
  }
  return calls;
}

TableRows table_rows(const analysis::Findings& findings, std::size_t event, const TableStyle& style,
                     std::span<const std::size_t> beside) {
  const Profile& profile = findings.profile;
  const analysis::CallChoice calls = chosen_calls(profile, style);
  ProfileRows rows = style.hierarchy ? nested_rows(profile, event, style, calls)
                                     : profile.rows(event, style.order, style.keys, calls);
  // Stacks that were kept only for graphs give rows to callers, which have nothing to show.
  if (!style.totals) std::erase_if(rows, [](const auto& row) { return row.self.samples == 0; });
  for (const std::size_t other : beside) {
    if (other != event) add_empty_rows(rows, profile.rows(other, style.order, style.keys, calls));
  }
  if (!style.order_by.empty()) {
    std::stable_sort(rows.begin(), rows.end(),
                     [&](const auto& a, const auto& b) { return comes_first(a, b, style); });
  }
  const std::size_t all = rows.size();
  const std::uint64_t whole = findings.whole(event).period;
  std::erase_if(rows, [&](const Profile::Row& row) {
    const analysis::Tally& tally = style.order == Profile::Order::self ? row.self : row.total;
    return analysis::percent(tally.period, whole) < style.least_percent;
  });
  const bool cut = style.most_rows != 0 && rows.size() > style.most_rows;
  if (cut) rows.resize(style.most_rows);
  return {std::move(rows), all, cut};
}

std::uint64_t measure_of(const Profile::Row& row, Measure measure) {
  switch (measure) {
    case Measure::total: return row.total.period;
    case Measure::kernel: return row.kernel_period;
    case Measure::user: return row.self.period - row.kernel_period;
    case Measure::samples: return row.self.samples;
    case Measure::self:
    case Measure::period: break;
  }
  return row.self.period;
}

const std::string& label_of(const Profile::Row& row, SortKey key, const TableStyle& style) {
  return row.labels.at(
      static_cast<std::size_t>(std::ranges::find(style.keys, key) - style.keys.begin()));
}

}  // namespace collect::text
