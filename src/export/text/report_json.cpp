#include "export/text/report_json.h"

#include <nlohmann/json.hpp>

namespace collect::text {
namespace {

using RowJson = nlohmann::ordered_json;
using analysis::SortKey;

std::string text_of(const RowJson& value) {
  return value.dump(-1, ' ', true, RowJson::error_handler_t::replace);
}

/// Prints `"NAME": [...],` with one line for each of the objects that `add_all` passes on.
void print_objects(TextOut& out, std::string_view name, const auto& add_all) {
  out << '"' << name << "\": [";
  std::string_view separator;
  add_all([&](const RowJson& object) {
    (out << std::exchange(separator, ",")).end_row();
    out << text_of(object);
  });
  (out << "],").end_row();
}

void add_key(RowJson& object, const analysis::Profile& profile, const analysis::Profile::Row& row,
             SortKey key) {
  const analysis::Profile::Origin origin = profile.origin(row.origin);
  const auto known = [](int id) { return id < 0 ? RowJson() : RowJson(id); };
  const std::string name(analysis::name_of(key));
  switch (key) {
    case SortKey::pid: object[name] = known(number(origin.pid)); break;
    case SortKey::tid: object[name] = known(number(origin.tid)); break;
    case SortKey::cpu: object[name] = known(number(origin.cpu)); break;
    case SortKey::sym:
      object[name] = profile.function(row.call).name;
      object["inlined"] = row.call.inlined();
      break;
    case SortKey::srcline:
    case SortKey::srcfile: {
      const auto [file, line] = profile.sites()->line(row.call.site());
      object["srcfile"] = file.empty() ? RowJson() : RowJson(file);
      if (key == SortKey::srcline) object[name] = file.empty() ? RowJson() : RowJson(line);
      // Code without lines has a row for each function, or for each binary.
      const bool by_line = key == SortKey::srcline;
      object["no_line_in"] =
          !file.empty()
              ? RowJson()
              : RowJson(profile.label(by_line ? SortKey::sym : SortKey::dso, origin, row.call));
      break;
    }
    default: object[name] = profile.label(key, origin, row.call);
  }
}

}  // namespace

void print_report_json(TextOut& out, const analysis::Findings& findings, const TableStyle& style,
                       const std::vector<std::string>& warnings) {
  const analysis::Profile& profile = findings.profile;
  const auto samples_in = [&](const analysis::Tally& tally) {
    return findings.is_wall_time ? RowJson() : RowJson(tally.samples);
  };
  out << '{';
  print_objects(out, "events", [&](const auto& add) {
    for (const std::size_t event : findings.events()) {
      const decode::Totals recorded = findings.totals.of(event);
      add({{"event", findings.metadata.events[event].name},
           {"unit", findings.is_in_nanoseconds(event) ? "ns" : "events"},
           {"samples", samples_in(findings.whole(event))},
           {"weight", findings.whole(event).period},
           {"lost", recorded.lost},
           {"missed_periods", recorded.missed_periods},
           {"throttles", recorded.throttles}});
    }
  });
  print_objects(out, "rows", [&](const auto& add) {
    for (const std::size_t event : findings.events()) {
      const format::EventDescription& described = findings.metadata.events[event];
      const bool has_totals =
          style.totals && (described.attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
      for (const analysis::Profile::Row& row : table_rows(findings, event, style).rows) {
        RowJson object = {{"event", described.name}};
        for (const SortKey key : style.keys) add_key(object, profile, row, key);
        const auto add_tally = [&](const std::string& part, const analysis::Tally& tally,
                                   bool known) {
          const double share = analysis::percent(tally.period, findings.whole(event).period);
          object[part + "_samples"] = known ? samples_in(tally) : RowJson();
          object[part + "_weight"] = known ? RowJson(tally.period) : RowJson();
          object[part + "_percent"] = known ? RowJson(share) : RowJson();
        };
        add_tally("self", row.self, true);
        add_tally("total", row.total, has_totals);
        add(object);
      }
    }
  });
  (out << "\"finished\": " << text_of(findings.finished) << ", \"warnings\": " << text_of(warnings)
       << '}')
      .end_row();
}

void print_diff_json(TextOut& out, const analysis::Comparisons& comparisons,
                     const DiffStyle& style) {
  const auto with_change = [](RowJson object, const analysis::Change& change) {
    object.update({{"before", std::llround(change.before)},
                   {"after", std::llround(change.after)},
                   {"change", std::llround(change.after) - std::llround(change.before)},
                   {"noise", std::llround(change.noise)},
                   {"within_noise", change.is_noise()}});
    return object;
  };
  out << '{';
  print_objects(out, "events", [&](const auto& add) {
    for (const analysis::Comparison& each : comparisons.events) {
      add(with_change({{"event", each.event}, {"unit", each.in_nanoseconds ? "ns" : "events"}},
                      each.total));
    }
  });
  print_objects(out, "rows", [&](const auto& add) {
    for (const analysis::Comparison& each : comparisons.events) {
      for (const analysis::Comparison::Row* row : diff_rows(each, style)) {
        RowJson object = {{"event", each.event}};
        for (std::size_t i = 0; i < style.keys.size(); ++i)
          object[std::string(analysis::name_of(style.keys[i]))] = row->labels[i];
        add(with_change(std::move(object), row->change));
      }
    }
  });
  (out << "\"warnings\": " << text_of(comparisons.warnings) << '}').end_row();
}

}  // namespace collect::text
