#include "flags/filter_flags.h"

#include "decode/record_decoder.h"
#include "decode/time_ranges.h"
#include "flags/values.h"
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

void FilterFlags::add_to(Flags& flags, Variant variant) {
  const auto option = [&](const std::string& names, const std::string& value_name,
                          const std::string& help, const Flags::Handler& handler) {
    flags.option(names, value_name, help, [this, names, handler](const std::string& text) {
      handler(text);
      given_.push_back(names.substr(names.find("--")) + " " + text);
    });
  };
  const bool short_ids = variant == Variant::with_short_ids;
  option(short_ids ? "-p,--pid" : "--pid", "PIDS", "Only these processes",
         [this](const std::string& text) {
           for (const int id : parse_ids(text, 0)) filter_.processes.insert(Pid{id});
         });
  option(short_ids ? "-t,--tid" : "--tid", "TIDS", "Only these threads",
         [this](const std::string& text) {
           for (const int id : parse_ids(text, 0)) filter_.threads.insert(Tid{id});
         });
  if (variant != Variant::without_cpu) {
    option("-C,--cpu", "CPUS", "Only these CPUs",
           [this](const std::string& text) { filter_.cpus = parse_cpus(text); });
  }
  option("--time", "RANGES",
         "Only START,END in seconds or as HH:MM:SS, or a part such as 10%/2 or 0%-25%",
         [this](const std::string& text) {
           check_time_ranges(text);
           times_ = text;
         });
}

decode::SampleFilter FilterFlags::filter(const Input& input) const {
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
