#include <fmt/core.h>

#include "analysis/profile/overview.h"
#include "commands/subcommands.h"
#include "flags/reading_flags.h"
#include "os/text.h"
#include "ui/console.h"
#include "ui/json.h"

namespace collect::tool {
namespace {

using analysis::Overview;

Json cpus_json(const std::map<Cpu, Overview::Counts>& by_cpu) {
  Json list = Json::array();
  for (const auto& [cpu, counts] : by_cpu) {
    list.push_back({{"cpu", cpu == Cpu::any ? Json() : Json(number(cpu))},
                    {"samples", counts.samples},
                    {"lost", counts.lost}});
  }
  return list;
}

void print_json(const perfdata::Recording& recording, const Overview& overview) {
  const format::Metadata& metadata = recording.metadata();
  Json events = Json::array();
  for (std::size_t i = 0; i < overview.events.size(); ++i) {
    const perf_event_attr& attr = metadata.events[i].attr;
    events.push_back({{"name", metadata.events[i].name},
                      {"type", attr.type},
                      {"config", attr.config},
                      {attr.freq ? "frequency_hz" : "period", attr.sample_period},
                      {"samples", overview.events[i].total.samples},
                      {"lost", overview.events[i].total.lost},
                      {"cpus", cpus_json(overview.events[i].by_cpu)}});
  }
  const Json header = {{"writer", metadata.writer_version},
                       {"command_line", metadata.command_line},
                       {"host", metadata.host_name},
                       {"kernel", metadata.kernel_release},
                       {"architecture", metadata.architecture},
                       {"cpu_model", metadata.cpu_model},
                       {"cpus_online", metadata.cpus_online},
                       {"memory_kib", metadata.memory_kib}};
  fmt::print("{}", to_text({{"stream", recording.is_stream()},
                            {"compressed", recording.was_compressed()},
                            {"finished", recording.finished()},
                            {"in_order", overview.order.late == 0},
                            {"late_records", overview.order.late},
                            {"early_flushes", overview.order.early_flushes},
                            {"header", header},
                            {"first_time_ns", overview.first_time},
                            {"last_time_ns", overview.last_time},
                            {"samples", overview.total.samples},
                            {"lost", overview.total.lost},
                            {"throttles", overview.throttles},
                            {"events", events},
                            {"cpus", cpus_json(overview.by_cpu)},
                            {"warnings", recording.warnings()}}));
}

void print_text(const perfdata::Recording& recording, const Overview& overview) {
  const format::Metadata& metadata = recording.metadata();
  const auto line = [](std::string_view label, const std::string& value) {
    if (!os::trim(value).empty()) fmt::print("{:<11}{}\n", label, os::printable(value));
  };
  const auto seconds = [](std::uint64_t time) {
    return fmt::format("{}.{:06}", time / 1'000'000'000, time % 1'000'000'000 / 1000);
  };
  line("form", fmt::format("{}{}", recording.is_stream() ? "stream" : "file",
                           recording.was_compressed() ? ", compressed" : ""));
  line("finished", recording.finished() ? "yes" : "no; `collect repair` makes a finished copy");
  line("in order", overview.order.late == 0 ? "yes"
                                            : fmt::format("no; {} records come too late",
                                                          format_count(overview.order.late)));
  line("writer", metadata.writer_version);
  line("command", os::join(metadata.command_line, " "));
  line("host", metadata.host_name);
  line("kernel", metadata.kernel_release + " " + metadata.architecture);
  line("CPUs", metadata.cpus_online == 0
                   ? ""
                   : fmt::format("{} {}", metadata.cpus_online, metadata.cpu_model));
  if (overview.last_time != 0) {
    line("time",
         fmt::format("{} s, from {} to {}", seconds(overview.last_time - overview.first_time),
                     seconds(overview.first_time), seconds(overview.last_time)));
  }
  if (overview.throttles != 0) line("throttled", format_count(overview.throttles) + " times");

  const auto row = [](const Overview::Counts& counts, const std::string& name) {
    fmt::print("{:>15} {:>15}  {}\n", format_count(counts.samples), format_count(counts.lost),
               name);
  };
  fmt::print("\n{:>15} {:>15}  event\n", "samples", "lost");
  for (std::size_t i = 0; i < overview.events.size(); ++i) {
    row(overview.events[i].total, os::printable(metadata.events[i].name));
    for (const auto& [cpu, counts] : overview.events[i].by_cpu) {
      if (cpu != Cpu::any) row(counts, fmt::format("  on CPU {}", number(cpu)));
    }
  }
  row(overview.total, "in all");
}

}  // namespace

int info(const Words& words) {
  Input input;
  bool json = false;
  Flags flags("info [OPTIONS] [FILE]", "Show what a recording holds, and whether it is whole.");
  input.add_flags(flags);
  flags.flag("--json", "Print a JSON object", json);
  if (!input.parse(flags, words)) return 0;
  perfdata::Recording recording(input.path, input.force);
  const Overview overview = analysis::survey(recording);
  (json ? print_json : print_text)(recording, overview);
  for (const std::string& warning : recording.warnings()) Console().note("warning: " + warning);
  return 0;
}

}  // namespace collect::tool
