#include <fmt/core.h>

#include "commands/subcommands.h"
#include "decode/record_decoder.h"
#include "decode/time_of_day.h"
#include "flags/reading_flags.h"
#include "os/text.h"
#include "perfdata/recording.h"
#include "ui/console.h"
#include "ui/json.h"

namespace collect::tool {
namespace {

using Order = stream::OrderedStream::Statistics;

Json cpus_json(const std::map<Cpu, decode::Totals>& by_cpu) {
  Json list = Json::array();
  for (const auto& [cpu, counts] : by_cpu) {
    list.push_back({{"cpu", cpu == Cpu::any ? Json() : Json(number(cpu))},
                    {"samples", counts.samples},
                    {"lost", counts.lost},
                    {"missed_periods", counts.missed_periods}});
  }
  return list;
}

/// Null if the recording does not note the wall clock, or has no sample.
Json wall_time_json(const format::Metadata& metadata, std::uint64_t time) {
  return metadata.clock && time != 0 ? Json(metadata.clock->wall_time_of(time)) : Json();
}

void print_json(const perfdata::Recording& recording, const decode::RecordTotals& totals,
                const Order& order) {
  const format::Metadata& metadata = recording.metadata();
  Json events = Json::array();
  for (std::size_t i = 0; i < metadata.events.size(); ++i) {
    const perf_event_attr& attr = metadata.events[i].attr;
    events.push_back({{"name", metadata.events[i].name},
                      {"type", attr.type},
                      {"config", attr.config},
                      {attr.freq ? "frequency_hz" : "period", attr.sample_period},
                      {"samples", totals.of(i).samples},
                      {"lost", totals.of(i).lost},
                      {"missed_periods", totals.of(i).missed_periods},
                      {"cpus", cpus_json(totals.by_cpu(i))}});
  }
  const Json header = {{"writer", metadata.writer_version},
                       {"command_line", metadata.command_line},
                       {"host", metadata.host_name},
                       {"kernel", metadata.kernel_release},
                       {"architecture", metadata.architecture},
                       {"cpu_model", metadata.cpu_model},
                       {"cpus_online", metadata.cpus_online},
                       {"memory_kib", metadata.memory_kib}};
  fmt::print("{}",
             to_text({{"stream", recording.is_stream()},
                      {"compressed", recording.was_compressed()},
                      {"finished", recording.finished()},
                      {"in_order", order.late == 0},
                      {"late_records", order.late},
                      {"early_flushes", order.early_flushes},
                      {"header", header},
                      {"first_time_ns", totals.first_sample_time()},
                      {"last_time_ns", totals.last_sample_time()},
                      {"first_wall_time_ns", wall_time_json(metadata, totals.first_sample_time())},
                      {"last_wall_time_ns", wall_time_json(metadata, totals.last_sample_time())},
                      {"samples", totals.all().samples},
                      {"lost", totals.all().lost},
                      {"missed_periods", totals.all().missed_periods},
                      {"throttles", totals.all().throttles},
                      {"events", events},
                      {"cpus", cpus_json(totals.by_cpu())},
                      {"warnings", recording.warnings()}}));
}

void print_text(const perfdata::Recording& recording, const decode::RecordTotals& totals,
                const Order& order) {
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
  line("in order", order.late == 0
                       ? "yes"
                       : fmt::format("no; {} records come too late", format_count(order.late)));
  line("writer", metadata.writer_version);
  line("command", os::join(metadata.command_line, " "));
  line("host", metadata.host_name);
  line("kernel", metadata.kernel_release + " " + metadata.architecture);
  line("CPUs", metadata.cpus_online == 0
                   ? ""
                   : fmt::format("{} {}", metadata.cpus_online, metadata.cpu_model));
  if (totals.last_sample_time() != 0) {
    line("time",
         fmt::format("{} s, from {} to {}",
                     seconds(totals.last_sample_time() - totals.first_sample_time()),
                     seconds(totals.first_sample_time()), seconds(totals.last_sample_time())));
  }
  if (const auto& clock = metadata.clock; clock && totals.last_sample_time() != 0) {
    line("wall clock",
         fmt::format("from {} to {}",
                     decode::format_wall_time(clock->wall_time_of(totals.first_sample_time())),
                     decode::format_wall_time(clock->wall_time_of(totals.last_sample_time()))));
  }
  const decode::Totals all = totals.all();
  if (all.throttles != 0) line("throttled", format_count(all.throttles) + " times");

  // Few recordings have missed periods, so only those get the column.
  const auto missed = [&](const std::string& text) {
    return all.missed_periods == 0 ? "" : fmt::format(" {:>15}", text);
  };
  const auto row = [&](const decode::Totals& counts, const std::string& name) {
    fmt::print("{:>15} {:>15}{}  {}\n", format_count(counts.samples), format_count(counts.lost),
               missed(format_count(counts.missed_periods)), name);
  };
  fmt::print("\n{:>15} {:>15}{}  event\n", "samples", "lost", missed("missed periods"));
  for (std::size_t i = 0; i < metadata.events.size(); ++i) {
    row(totals.of(i), os::printable(metadata.events[i].name));
    for (const auto& [cpu, counts] : totals.by_cpu(i)) {
      if (cpu != Cpu::any) row(counts, fmt::format("  on CPU {}", number(cpu)));
    }
  }
  row(all, "in all");
}

}  // namespace

int info(const Words& words) {
  Input input;
  bool json = false;
  Flags flags("info [OPTIONS] [FILE...]", "Show what a recording holds, and whether it is whole.");
  input.add_flags(flags, Input::Files::several);
  flags.flag("--json", "Print a JSON object", json);
  if (!input.parse(flags, words)) return 0;
  perfdata::Recording recording = input.open();
  decode::RecordVisitor counts_only;
  decode::RecordDecoder decoder(counts_only);
  const Order order = recording.replay(decoder);
  (json ? print_json : print_text)(recording, decoder.totals(), order);
  Console().warn(recording.warnings());
  return 0;
}

}  // namespace collect::tool
