#include "export/html/page_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "export/text/report_notes.h"
#include "os/text.h"

namespace collect::html {
namespace {

using Words = std::vector<std::string>;

/// Joins words with spaces, and quotes those whose ends would otherwise not show.
std::string line_of(Words words) {
  for (std::string& word : words) {
    if (word.empty() || word.find(' ') != std::string::npos) word = fmt::format("'{}'", word);
  }
  return os::join(words, " ");
}

/// The command that was recorded, or else the recorder's own, without the program's folder.
std::string command_of(const Words& line) {
  const auto dashes = std::ranges::find(line, "--");
  Words words(dashes == line.end() ? line.begin() : dashes + 1, line.end());
  if (!words.empty()) words[0].erase(0, words[0].rfind('/') + 1);
  // The page's heading already begins with "collect".
  if (!words.empty() && words[0] == "collect") words.erase(words.begin());
  return line_of(words);
}

/// Such as "12 lost, 300 missed periods".
std::string missing_samples(const decode::Totals& totals, bool finished) {
  std::string words = os::format_count(totals.lost) + " lost";
  if (!finished) words = totals.lost == 0 ? "losses unknown" : "at least " + words;
  if (totals.missed_periods == 0) return words;
  return words + ", " + text::count_of(totals.missed_periods, "missed period");
}

}  // namespace

PageText page_text(const analysis::Findings& findings, const std::string& path,
                   const Words& filters) {
  const format::Metadata& metadata = findings.metadata;
  const std::vector<std::size_t> events = findings.events();
  const std::string file = path == "-" ? "standard input" : path;
  const std::string command = command_of(metadata.command_line);
  PageText page;
  page.title = os::printable(command.empty() ? file : command);
  const decode::Totals recorded = findings.recorded();
  page.loss = text::loss_note(recorded, findings.finished);
  const auto fact = [&](const std::string& label, const std::string& value) {
    if (!os::trim(value).empty()) page.facts.emplace_back(label, os::printable(value));
  };

  fact("Recording", file);
  fact("Command", line_of(metadata.command_line));
  fact("Narrowed by", os::join(filters, " "));
  const auto span = static_cast<double>(findings.history.span);
  const std::string duration = span == 0    ? ""
                               : span < 1e9 ? fmt::format("{:.3f} ms", span / 1e6)
                                            : fmt::format("{:.3f} s", span / 1e9);
  fact("Duration", duration);
  for (const std::size_t event : events) {
    if (findings.is_wall_time) break;
    const perf_event_attr& attr = metadata.events[event].attr;
    const std::uint64_t count = findings.profile.total(event).samples;
    fact("Event", fmt::format("{} at {}{}{}: {}, {}", metadata.events[event].name,
                              attr.freq ? "" : "a period of ", os::format_count(attr.sample_period),
                              attr.freq ? " Hz" : "", text::count_of(count, "sample"),
                              missing_samples(findings.totals.of(event), findings.finished)));
  }
  fact("Host", metadata.host_name);
  fact("Kernel", metadata.kernel_release + " " + metadata.architecture);
  if (metadata.cpus_online != 0)
    fact("CPUs", fmt::format("{} × {}", metadata.cpus_online, metadata.cpu_model));
  if (metadata.memory_kib != 0) fact("Memory", os::format_bytes(metadata.memory_kib * 1024));
  fact("Recorder", metadata.writer_version);

  page.summary = {text::count_of(findings.samples(), "sample")};
  if (!duration.empty()) page.summary.push_back(duration);
  if (findings.is_wall_time) {
    page.summary[0] = text::format_duration(findings.samples()) + " of threads' wall time";
  } else if (recorded.lost == 0) {
    page.summary.emplace_back(findings.finished ? "none lost"
                                                : "unfinished, so losses are unknown");
  }
  if (recorded.missed_periods != 0)
    page.summary.push_back(text::count_of(recorded.missed_periods, "missed period"));
  if (!filters.empty()) page.summary.push_back(os::printable("only " + os::join(filters, " ")));
  return page;
}

}  // namespace collect::html
