#include "ui/report_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "os/text.h"
#include "symbols/brief_name.h"
#include "ui/console.h"

namespace collect::tool {
namespace {

using analysis::Profile;

std::string count_of(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

void print_rows(text::TextOut& out, std::span<const Profile::Row> rows, const TableStyle& style,
                std::uint64_t whole) {
  // One long name must not push every row's next column off the screen.
  constexpr std::size_t kWidestColumn = 48;
  std::vector<std::string> headings;
  std::vector<std::size_t> widths;
  for (std::size_t i = 0; i < style.keys.size(); ++i) {
    std::size_t width = headings.emplace_back(analysis::heading_of(style.keys[i])).size();
    for (const Profile::Row& row : rows) width = std::max(width, row.labels[i].size());
    widths.push_back(i + 1 == style.keys.size() ? 0 : std::min(width, kWidestColumn));
  }
  const auto line = [&](std::string_view self, std::string_view total, std::string_view samples,
                        const std::vector<std::string>& labels) {
    out.padded(self, 7);
    if (style.totals) out.padded(total, 9);
    (out << ' ').padded(samples, 11);
    for (std::size_t i = 0; i < labels.size(); ++i)
      (out << "  ").outside(labels[i], -static_cast<int>(widths[i]));
    out.end_row();
  };
  const auto share = [&](const analysis::Tally& tally) {
    return fmt::format("{:.2f}%", analysis::percent(tally.period, whole));
  };
  line("Self", "Total", "Samples", headings);
  for (const Profile::Row& row : rows)
    line(share(row.self), share(row.total), format_count(row.self.samples), row.labels);
}

void print_table(text::TextOut& out, const Findings& findings, std::size_t event,
                 TableStyle style) {
  const Profile& profile = findings.profiler.profile();
  const format::EventDescription& described = findings.metadata.events[event];
  const analysis::Tally total = profile.total(event);
  (out.outside(described.name) << ": " << count_of(total.samples, "sample")).end_row();
  for (const std::string& text : {loss_text(findings, {event}), throttle_text(findings, {event})}) {
    if (!text.empty()) (out << text).end_row();
  }
  if (total.samples == 0) return;

  std::vector<Profile::Row> rows = profile.rows(event, style.order);
  const std::size_t all = rows.size();
  std::erase_if(rows, [&](const Profile::Row& row) {
    const analysis::Tally& tally = style.order == Profile::Order::self ? row.self : row.total;
    return analysis::percent(tally.period, total.period) < style.least_percent;
  });
  const bool cut = style.most_rows != 0 && rows.size() > style.most_rows;
  if (cut) rows.resize(style.most_rows);
  const auto names = std::ranges::find(style.keys, analysis::SortKey::sym);
  if (style.brief_names && names != style.keys.end()) {
    const auto column = static_cast<std::size_t>(names - style.keys.begin());
    for (Profile::Row& row : rows) row.labels[column] = symbols::brief_name(row.labels[column]);
  }
  style.totals &= (described.attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
  out.end_row();
  print_rows(out, rows, style, total.period);
  if (cut) (out << "Of " << count_of(all, "row") << "; --rows 0 shows all.").end_row();
}

/// With quotes that show where words end.
std::string line_of(Words words) {
  for (std::string& word : words) {
    if (word.empty() || word.find(' ') != std::string::npos) word = fmt::format("'{}'", word);
  }
  return os::join(words, " ");
}

/// Without its folder, the command that was recorded; or else the recorder's own.
std::string command_of(const Words& line) {
  const auto dashes = std::ranges::find(line, "--");
  Words words(dashes == line.end() ? line.begin() : dashes + 1, line.end());
  if (!words.empty()) words[0].erase(0, words[0].rfind('/') + 1);
  // The page's heading begins with that word already.
  if (!words.empty() && words[0] == "collect") words.erase(words.begin());
  return line_of(words);
}

}  // namespace

std::vector<std::size_t> Findings::events() const {
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < metadata.events.size(); ++i) {
    if (profiler.looks_at(i)) chosen.push_back(i);
  }
  const std::size_t first = chosen.front();
  std::erase_if(chosen, [this](std::size_t event) {
    return profiler.profile().total(event).samples == 0 && total_of(gaps.lost(event)) == 0;
  });
  return chosen.empty() ? std::vector{first} : chosen;
}

void print_tables(text::TextOut& out, const Findings& findings, const TableStyle& style) {
  bool first = true;
  for (const std::size_t event : findings.events()) {
    if (!std::exchange(first, false)) out.end_row();
    print_table(out, findings, event, style);
  }
}

std::string loss_text(const Findings& findings, const std::vector<std::size_t>& events) {
  std::uint64_t lost = 0;
  std::uint64_t recorded = 0;
  for (const std::size_t event : events) {
    lost += total_of(findings.gaps.lost(event));
    recorded += findings.gaps.recorded(event);
  }
  if (lost == 0) return {};
  return fmt::format("{} ({:.2f}%) {} lost while recording, so the shares may be off",
                     count_of(lost, "sample"), analysis::percent(lost, lost + recorded),
                     lost == 1 ? "was" : "were");
}

std::string throttle_text(const Findings& findings, const std::vector<std::size_t>& events) {
  std::uint64_t count = 0;
  for (const std::size_t event : events) count += total_of(findings.gaps.throttled(event));
  if (count == 0) return {};
  return fmt::format("sampling was throttled {} by the kernel; record at a lower rate",
                     count_of(count, "time"));
}

html::PageText page_text(const Findings& findings, const std::string& path, const Words& filters) {
  const format::Metadata& metadata = findings.metadata;
  const std::vector<std::size_t> events = findings.events();
  const std::string file = path == "-" ? "standard input" : path;
  const std::string command = command_of(metadata.command_line);
  html::PageText text;
  text.title = os::printable(command.empty() ? file : command);
  text.loss = loss_text(findings, events);
  const auto fact = [&](const std::string& label, const std::string& value) {
    if (!os::trim(value).empty()) text.facts.emplace_back(label, os::printable(value));
  };

  fact("Recording", file);
  fact("Command", line_of(metadata.command_line));
  fact("Narrowed by", os::join(filters, " "));
  const auto span = static_cast<double>(findings.profiler.history().span);
  const std::string duration = span == 0    ? ""
                               : span < 1e9 ? fmt::format("{:.3f} ms", span / 1e6)
                                            : fmt::format("{:.3f} s", span / 1e9);
  fact("Duration", duration);
  std::uint64_t samples = 0;
  for (const std::size_t event : events) {
    const perf_event_attr& attr = metadata.events[event].attr;
    const std::uint64_t count = findings.profiler.profile().total(event).samples;
    samples += count;
    fact("Event", fmt::format("{} at {}{}{}: {}, {} lost", metadata.events[event].name,
                              attr.freq ? "" : "a period of ", format_count(attr.sample_period),
                              attr.freq ? " Hz" : "", count_of(count, "sample"),
                              format_count(total_of(findings.gaps.lost(event)))));
  }
  fact("Host", metadata.host_name);
  fact("Kernel", metadata.kernel_release + " " + metadata.architecture);
  if (metadata.cpus_online != 0)
    fact("CPUs", fmt::format("{} × {}", metadata.cpus_online, metadata.cpu_model));
  if (metadata.memory_kib != 0) fact("Memory", os::format_bytes(metadata.memory_kib * 1024));
  fact("Recorder", metadata.writer_version);

  text.summary = {count_of(samples, "sample")};
  if (!duration.empty()) text.summary.push_back(duration);
  if (text.loss.empty()) text.summary.emplace_back("none lost");
  if (!filters.empty()) text.summary.push_back(os::printable("only " + os::join(filters, " ")));
  return text;
}

}  // namespace collect::tool
