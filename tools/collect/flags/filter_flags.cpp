#include "flags/filter_flags.h"

#include "decode/record_decoder.h"
#include "decode/time_ranges.h"
#include "flags/values.h"
#include "os/text.h"
#include "perfdata/recording.h"
#include "ui/progress_bar.h"

namespace collect::tool {
namespace {

/// Reports a mistake now, before anything is read.
void check_time_ranges(const std::string& text) {
  struct SyntaxIsSound {};
  try {
    decode::parse_time_ranges(text, []() -> decode::RecordedTime { throw SyntaxIsSound{}; });
  } catch (const SyntaxIsSound&) {
    // The rest needs the recording.
  }
}

}  // namespace

void FilterFlags::add_option(Flags& flags, const std::string& names, const std::string& value_name,
                             const std::string& help, const Flags::Handler& handler) {
  flags.option(names, value_name, help, [this, names, handler](const std::string& text) {
    handler(text);
    given_.push_back(names.substr(names.find("--")) + " " + text);
  });
}

void FilterFlags::add_to(Flags& flags, Variant variant) {
  const bool short_ids = variant == Variant::with_short_ids;
  add_option(flags, short_ids ? "-p,--pid" : "--pid", "PIDS", "Only these processes",
             [this](const std::string& text) {
               for (const int id : parse_ids(text, 0)) filter_.processes.insert(Pid{id});
             });
  add_option(flags, short_ids ? "-t,--tid" : "--tid", "TIDS", "Only these threads",
             [this](const std::string& text) {
               for (const int id : parse_ids(text, 0)) filter_.threads.insert(Tid{id});
             });
  if (variant != Variant::without_cpu) {
    add_option(flags, "-C,--cpu", "CPUS", "Only these CPUs",
               [this](const std::string& text) { filter_.cpus = parse_cpus(text); });
  }
  add_option(flags, "--time", "RANGES",
             "Only START,END in seconds or as HH:MM:SS, or a part such as 10%/2 or 0%-25%",
             [this](const std::string& text) {
               check_time_ranges(text);
               times_ = text;
             });
  flags.refuse("--comms", "this command chooses threads by number; use --pid or --tid");
  flags.refuse("--dsos,--symbols",
               "this command does not choose samples by their code; `collect report` and "
               "`collect script` do");
  refuses_names_ = true;
}

void FilterFlags::add_names_to(Flags& flags, ShortNames short_names) {
  const auto add = [&](const char* short_name, const std::string& name, const char* help,
                       decode::NameSet& chosen) {
    if (refuses_names_) flags.remove(name);
    const bool has_short_name = short_name != nullptr && *short_name != '\0';
    add_option(flags, has_short_name ? short_name + ("," + name) : name, "NAMES", help,
               [&chosen](const std::string& text) {
                 for (std::string& each : parse_names(text)) chosen.insert(std::move(each));
               });
  };
  add(short_names.comms, "--comms", "Only threads of these names; file://FILE lists some",
      filter_.comms);
  add(short_names.dsos, "--dsos", "Only samples in these binaries, by name or path", code_.dsos);
  add(short_names.symbols, "--symbols", "Only samples in these functions", code_.symbols);
}

void check_switches(const decode::SwitchEvents& events) {
  if (events.shows_switches && events.empty())
    throw UsageError("--show-on-off-events has nothing to show", "add --switch-on or --switch-off");
}

void FilterFlags::add_switches_to(Flags& flags) {
  const auto add = [&](const std::string& name, const char* help, std::string& events) {
    add_option(flags, name, "EVENT", help, [&events](const std::string& text) {
      if (os::trim(text).empty()) throw UsageError("the name is empty");
      events = text;
    });
  };
  decode::SwitchEvents& events = filter_.switch_events;
  add("--switch-on", "Only what follows a sample of this event", events.on);
  add("--switch-off", "Nothing from a sample of this event on, until --switch-on's", events.off);
  flags.flag("--show-on-off-events", "Also the samples that switch", events.shows_switches);
}

decode::SampleFilter FilterFlags::filter(const Input& input) const {
  check_switches(filter_.switch_events);
  decode::SampleFilter filter = filter_;
  if (!times_) return filter;
  filter.times = decode::parse_time_ranges(*times_, [&]() -> decode::RecordedTime {
    if (input.path == "-")
      throw UsageError("--time with % or a time of day reads the recording twice",
                       "give a file with -i");
    perfdata::Recording recording = input.open();
    const ProgressBar progress(recording);
    decode::RecordVisitor ignore_all;
    decode::RecordDecoder decoder(ignore_all);
    recording.replay(decoder);
    return {{decoder.totals().first_sample_time(), decoder.totals().last_sample_time()},
            recording.metadata().clock};
  });
  return filter;
}

}  // namespace collect::tool
