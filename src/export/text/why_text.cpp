#include "export/text/why_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <span>

#include "export/text/report_notes.h"
#include "os/text.h"

namespace collect::text {
namespace {

using analysis::ThreadState;
using analysis::WaitEnd;
using analysis::WaitKind;
using analysis::WaitSummary;
using Rows = std::vector<std::string>;

/// Parts below this share of their threads' time get no row.
constexpr double kLeastPercent = 1;

std::string format_share(std::uint64_t part, std::uint64_t whole) {
  const double share = analysis::percent(part, whole);
  if (part != 0 && share < 0.5) return "<1%";
  return part != whole && share >= 99.5 ? ">99%" : fmt::format("{:.0f}%", share);
}

/// The text around a place's names, of which only as many are shown as the row has room for.
struct Phrase {
  std::string before;
  std::span<const std::string> place{};
  std::string after{};

  [[nodiscard]] std::string fitted(std::size_t columns) const {
    constexpr std::size_t kLongestName = 60;
    std::string text = os::printable(before);
    const std::string end = os::printable(after);
    for (std::size_t i = 0; i < place.size(); ++i) {
      const std::string& name = place[i];
      const bool is_long = name.size() > kLongestName;
      const std::string part = (i == 0   ? " in "
                                : i == 1 ? ", from "
                                         : " < ") +
                               os::printable(name.substr(0, kLongestName)) + (is_long ? "..." : "");
      if (i != 0 && text.size() + part.size() + end.size() > columns) break;
      text += part;
    }
    return text + end;
  }
};

/// What ended a wait that no thread ended.
std::string_view ending_of(WaitEnd end) {
  switch (end) {
    case WaitEnd::timer: return "for a timer";
    case WaitEnd::device: return "for the device";
    case WaitEnd::network: return "for the network";
    case WaitEnd::interrupt: return "for a timer or a device";
    case WaitEnd::kernel_thread: return "for a kernel thread";
    case WaitEnd::idle_cpu: return "for an idle CPU to wake up";
    case WaitEnd::still_waiting: return "still, when the recording ended";
    default: return "for something that was not recorded";
  }
}

/// What a waker was doing, to follow "which was".
Phrase doing_phrase(std::string start, const WaitSummary::Doing& doing) {
  if (doing.state == ThreadState::unknown) return {start + " doing something that was lost"};
  if (doing.state == ThreadState::running) return {start + " running", doing.place};
  if (doing.kind == WaitKind::cpu_limit) return {start + " held back by its cgroup's CPU limit"};
  const bool kind_tells = doing.state == ThreadState::blocked && doing.kind != WaitKind::other;
  if (doing.end == WaitEnd::idle_cpu) return {start + " waiting for an idle CPU to wake up"};
  if (doing.state == ThreadState::runnable) return {start + " runnable"};
  const std::string note = kind_tells ? fmt::format(" ({})", name_of(doing.kind)) : "";
  if (!doing.place.empty()) return {start, doing.place, note};
  return {fmt::format("{} waiting {}{}", start, ending_of(doing.end), note)};
}

Phrase competitors_phrase(std::string text, const WaitSummary::Reason& reason, std::uint64_t whole,
                          std::size_t columns) {
  const std::vector<WaitSummary::Competitor>& all = reason.competitors;
  text += "behind ";
  if (analysis::percent(all[0].ns, reason.ns) >= 95) return {text + all[0].name, all[0].place};
  constexpr std::string_view kRest = ", and others";
  for (const WaitSummary::Competitor& each : all) {
    const bool is_first = &each == all.data();
    const std::string part =
        fmt::format("{}{} ({})", is_first ? "" : ", ", each.name, format_share(each.ns, whole));
    const bool fits = text.size() + part.size() + kRest.size() <= columns;
    if (!is_first && (!fits || analysis::percent(each.ns, whole) < kLeastPercent))
      return {text.append(kRest)};
    text += part;
  }
  return {text};
}

Phrase reason_phrase(const WaitSummary::Reason& reason, std::uint64_t whole, std::size_t columns) {
  const WaitSummary::Doing& doing = reason.doing;
  std::string start;
  if (!reason.waker.empty()) {
    start = "for " + reason.waker;
    if (!reason.through.empty()) start += " (through " + os::join(reason.through, ", ") + ")";
    start += ", which was";
    if (reason.competitors.empty()) return doing_phrase(start, doing);
    start += " runnable ";
  }
  if (!reason.competitors.empty()) return competitors_phrase(start, reason, whole, columns);
  if (doing.state != ThreadState::running) return {std::string(ending_of(doing.end))};
  return {doing.place.empty() ? "with no CPU sample" : "", doing.place};
}

Phrase line_phrase(const WaitSummary::Line& line) {
  const WaitSummary::Doing& doing = line.doing;
  if (doing.state == ThreadState::unknown) return {"unknown, because records are missing"};
  if (doing.state != ThreadState::blocked) return {std::string(name_of(doing.state))};
  Rows notes;
  const bool is_limit = doing.kind == WaitKind::cpu_limit;
  if (doing.kind != WaitKind::other && !is_limit) notes.emplace_back(name_of(doing.kind));
  if (doing.place.empty() && !is_limit) notes.emplace_back("no stack");
  if (line.waits.count > 1) {
    notes.push_back(fmt::format("{}, longest {}", count_of(line.waits.count, "wait"),
                                format_duration(line.waits.longest_ns)));
  }
  return {is_limit ? "held back by its cgroup's CPU limit" : "waiting", doing.place,
          notes.empty() ? "" : " (" + os::join(notes, "; ") + ")"};
}

/// Whether a line's reasons say anything that the line does not.
bool has_telling_reasons(const WaitSummary::Line& line) {
  return std::ranges::any_of(line.reasons, [](const WaitSummary::Reason& reason) {
    const WaitSummary::Doing& doing = reason.doing;
    if (!reason.waker.empty() || !reason.competitors.empty()) return true;
    if (doing.state == ThreadState::running) return !doing.place.empty();
    return doing.end != WaitEnd::none && doing.end != WaitEnd::not_recorded;
  });
}

/// Such as "3% running, 1% runnable, 96% blocked (90% lock, 6% disk)".
std::string states_of(const WaitSummary& summary) {
  const std::uint64_t whole = summary.ns();
  Rows parts;
  for (const ThreadState state : analysis::kThreadStates) {
    const std::uint64_t ns = summary.ns_in(state);
    if (state == ThreadState::unknown && ns == 0) continue;
    parts.push_back(fmt::format("{} {}", format_share(ns, whole), name_of(state)));
    if (state != ThreadState::blocked) continue;
    std::vector<std::pair<std::uint64_t, WaitKind>> kinds;
    for (const auto& [kind, each] : summary.blocked_ns_by_kind()) {
      if (analysis::percent(each, whole) >= kLeastPercent) kinds.emplace_back(each, kind);
    }
    std::ranges::sort(kinds, std::greater());
    kinds.resize(std::min<std::size_t>(kinds.size(), 3));
    if (kinds.empty() || (kinds.size() == 1 && kinds[0].second == WaitKind::other)) continue;
    Rows named;
    for (const auto& [each, kind] : kinds) {
      named.push_back(fmt::format("{} {}", format_share(each, whole), name_of(kind)));
    }
    parts.back() += " (" + os::join(named, ", ") + ")";
  }
  return os::join(parts, ", ");
}

std::string who_of(const WaitSummary& summary) {
  const std::string name = summary.name.empty() ? "unnamed" : os::printable(summary.name);
  return summary.threads == 1 ? fmt::format("{} (thread {})", name, number(summary.thread->tid))
                              : fmt::format("{} ({})", name, count_of(summary.threads, "thread"));
}

/// The greatest lines and reasons of a summary, in at most `style.rows` rows.
Rows detail_of(const WaitSummary& summary, WhyStyle style) {
  struct Row {
    std::uint64_t ns;
    std::size_t place;
    std::string text;
  };
  constexpr std::size_t kLineIndent = 6;
  constexpr std::size_t kReasonIndent = 12;
  std::vector<Row> rows;
  const std::uint64_t whole = summary.ns();
  const auto add = [&](std::uint64_t ns, std::size_t indent, const Phrase& phrase) {
    if (analysis::percent(ns, whole) < kLeastPercent) return;
    const std::string share = fmt::format("{:>{}}  ", format_share(ns, whole), indent);
    const std::string text = phrase.fitted(style.columns - share.size());
    rows.push_back({ns, rows.size(), share + std::string(os::trim(text))});
  };
  for (const WaitSummary::Line& line : summary.lines) {
    add(line.ns, kLineIndent, line_phrase(line));
    if (!has_telling_reasons(line)) continue;
    for (const WaitSummary::Reason& reason : line.reasons) {
      add(reason.ns, kReasonIndent,
          reason_phrase(reason, whole, style.columns - kReasonIndent - 2));
      // A child's time has rows of its own.
      if (line.doing.kind == WaitKind::child) break;
    }
  }
  // A line is at least as long as each of its reasons, so none is kept without its line.
  std::ranges::stable_sort(rows, std::greater(), &Row::ns);
  if (rows.size() > style.rows) rows.resize(style.rows);
  std::ranges::sort(rows, {}, &Row::place);
  Rows texts;
  for (Row& row : rows) texts.push_back(std::move(row.text));
  return texts;
}

void append_rows(Rows& rows, const Rows& more) {
  rows.insert(rows.end(), more.begin(), more.end());
}

Rows idle_rows_of(const std::vector<WaitSummary>& summaries, WhyStyle style) {
  std::vector<std::pair<const WaitSummary*, const WaitSummary::Line*>> idle;
  for (const WaitSummary& summary : summaries) {
    for (const WaitSummary::Line& line : summary.idle_lines) {
      if (analysis::percent(line.ns, summary.ns() + summary.idle_ns()) >= kLeastPercent) {
        idle.emplace_back(&summary, &line);
      }
    }
  }
  if (idle.empty()) return {};
  std::ranges::stable_sort(idle, std::greater(), [](const auto& each) { return each.second->ns; });
  Rows rows = {"", "Idle, and left out above: waits for work, or for something that never came"};
  const std::size_t shown = idle.size() <= style.rows ? idle.size() : style.rows - 1;
  std::uint64_t others_ns = 0;
  for (std::size_t i = 0; i < idle.size(); ++i) {
    const auto [summary, line] = idle[i];
    const Phrase phrase{fmt::format("{:>9}  {}", format_duration(line->ns),
                                    summary->threads == 1 ? who_of(*summary) : summary->name),
                        line->doing.place};
    if (i < shown) rows.push_back(phrase.fitted(style.columns));
    others_ns += i < shown ? 0 : line->ns;
  }
  if (shown < idle.size()) {
    rows.push_back(fmt::format("{:>9}  in {} more places", format_duration(others_ns),
                               os::format_count(idle.size() - shown)));
  }
  return rows;
}

std::string heading_of(const WaitSummary& summary) {
  return fmt::format("{}, {}: {}", who_of(summary), format_duration(summary.ns()),
                     states_of(summary));
}

/// Such as `id=42 path="/login"`.
std::string fields_of(const analysis::Explanation& span) {
  const auto text_of = []<class Value>(const Value& value) {
    if constexpr (std::is_same_v<Value, std::string>) {
      return '"' + os::printable(value) + '"';
    } else if constexpr (std::is_integral_v<Value>) {
      return std::to_string(value);
    } else {
      std::vector<std::string> items(value.size());
      std::ranges::transform(value, items.begin(), [](auto item) { return std::to_string(item); });
      return "{" + os::join(items, ",") + "}";
    }
  };
  std::vector<std::string> parts;
  for (const auto& [name, value] : span.fields)
    parts.push_back(os::printable(name) + "=" + std::visit(text_of, value));
  return os::join(parts, " ");
}

}  // namespace

Rows explain_threads(const analysis::WaitReader& reader, WhyStyle style) {
  const std::vector<WaitSummary> summaries = analysis::summarize_threads(reader);
  std::size_t threads = 0;
  std::uint64_t greatest_ns = 0;
  for (const WaitSummary& summary : summaries) {
    threads += summary.threads;
    greatest_ns = std::max(greatest_ns, summary.ns());
  }
  // A thread that was idle but for a moment needs no more than its row among the idle.
  std::vector<const WaitSummary*> busy;
  for (const WaitSummary& summary : summaries) {
    const bool is_slight =
        summary.ns() < summary.idle_ns() / 100 && summary.ns() < greatest_ns / 100;
    if (summary.ns() != 0 && !is_slight) busy.push_back(&summary);
  }

  constexpr std::size_t kIdleRows = 5;
  constexpr std::size_t kMostExplained = 6;
  constexpr std::size_t kMostListed = 4;
  const Rows idle =
      idle_rows_of(summaries, {busy.empty() ? style.rows - 3 : kIdleRows, style.columns});
  const std::uint64_t duration = reader.model().now() - reader.model().start();
  Rows rows = {fmt::format("{} in a recording of {}. Each time below is the sum over its threads.",
                           count_of(threads, "thread"), format_duration(duration))};
  // The first kind of thread gets up to half of the room, the second half of the rest, and so on.
  const std::size_t reserved = idle.size() + (busy.size() > 3 ? kMostListed + 2 : 0);
  std::size_t next = 0;
  for (; next < std::min(busy.size(), kMostExplained); ++next) {
    const std::size_t room = style.rows - std::min(style.rows, rows.size() + reserved + 2);
    if (room < 2) break;
    append_rows(rows, {"", heading_of(*busy[next])});
    const bool is_last = next + 1 == busy.size();
    append_rows(rows, detail_of(*busy[next], {is_last ? room : std::max<std::size_t>(2, room / 2),
                                              style.columns}));
  }
  if (next < busy.size()) rows.emplace_back();
  const std::size_t listed = std::min(busy.size(), next + kMostListed);
  for (; next < listed; ++next) rows.push_back(heading_of(*busy[next]));
  if (next < busy.size()) {
    rows.push_back(fmt::format("{} more, which --comm, --pid or --tid can choose",
                               os::format_count(busy.size() - next)));
  }
  append_rows(rows, idle);
  return rows;
}

Rows span_percentiles(const analysis::SpanLog& spans) {
  Rows rows;
  for (const auto& [name, durations] : spans.kinds()) {
    rows.push_back(fmt::format("{}: {}", os::printable(name), count_of(durations.count(), "span")));
    if (durations.count() == 0) continue;
    std::string row = " ";
    for (const double percent : {50.0, 90.0, 99.0, 99.9}) {
      row += fmt::format(" p{:g} {},", percent, format_duration(durations.percentile(percent)));
    }
    rows.push_back(fmt::format("{} longest {}", row, format_duration(durations.longest())));
  }
  return rows;
}

Rows explain_slowest_spans(const analysis::WaitReader& reader, WhyStyle style) {
  constexpr std::size_t kFewestRows = 6;
  constexpr std::size_t kHeadingRows = 4;
  const std::vector<analysis::Explanation> slowest = reader.spans().slowest();
  Rows rows;
  std::size_t rank = 0;
  for (const analysis::Explanation& span : slowest) {
    const WaitSummary summary = analysis::summarize_span(reader, span);
    const std::string name =
        reader.spans().kinds().size() > 1 ? os::printable(span.span) + " " : "";
    // The start is in the form that --time takes.
    append_rows(rows,
                {"", fmt::format("{}. {}{} in {}, from {}.{:06}", ++rank, name,
                                 format_duration(span.wall_ns), who_of(summary),
                                 span.start_ns / 1'000'000'000, span.start_ns / 1000 % 1'000'000)});
    if (!span.fields.empty()) rows.push_back("   " + fields_of(span));
    rows.push_back("   " + states_of(summary));
    const std::size_t room = std::max(kFewestRows + kHeadingRows, style.rows / slowest.size());
    append_rows(rows, detail_of(summary, {room - kHeadingRows, style.columns}));
  }
  return rows;
}

Rows wait_notes(const analysis::WaitReader& reader, const decode::Totals& recorded) {
  const analysis::WaitReader::Contents& contents = reader.contents();
  Rows notes;
  if (recorded.lost != 0) {
    notes.push_back(fmt::format("{} lost while recording, and the time around the loss is unknown",
                                count_of(recorded.lost, "sample")));
  }
  if (!contents.wakeups) {
    notes.emplace_back(
        "the recording has no wake-ups, so no wait is traced to its waker, and the time from a "
        "wake-up to the CPU counts as blocked; `collect record --off-cpu` as root records them");
  }
  if (contents.from_pid_namespace) {
    notes.emplace_back(
        "the recording was made in a PID namespace, so the scheduler's events cannot be matched "
        "with its threads and stacks; record from outside the container");
  }
  if (const std::uint64_t count = reader.spans().incomplete(); count != 0) {
    notes.push_back(
        fmt::format("{} left out for lack of a start or an end", count_of(count, "span")));
  }
  return notes;
}

}  // namespace collect::text
