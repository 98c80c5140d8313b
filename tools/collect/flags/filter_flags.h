#pragma once

#include "decode/record_decoder.h"
#include "flags/reading_flags.h"
#include "symbols/code_filter.h"

namespace collect::tool {

/// The options that choose among a recording's samples.
class FilterFlags {
 public:
  /// A thread that waits is on no CPU, and `perf sched timehist` has -p and -t.
  enum class Variant { usual, without_cpu, with_short_ids };

  /// Such as "-c". perf's commands do not agree on them.
  struct ShortNames {
    const char* comms;
    const char* dsos;
    const char* symbols;
  };

  /// Adds --pid, --tid, -C and --time, and refuses the filters by name.
  void add_to(Flags& flags, Variant variant = Variant::usual);
  /// Adds --comms, --dsos and --symbols, after `add_to` or without it. The command must give its
  /// filter to a `RecordDecoder`, and apply `code` itself.
  void add_names_to(Flags& flags, ShortNames short_names = {});
  /// Adds --switch-on, --switch-off and --show-on-off-events, which also need a `RecordDecoder`.
  void add_switches_to(Flags& flags);

  /// With percentages or times of day in --time, this reads the recording once to learn its span.
  [[nodiscard]] decode::SampleFilter filter(const Input& input) const;
  /// Without --time, for a command that has no recording.
  [[nodiscard]] const decode::SampleFilter& live_filter() const { return filter_; }
  [[nodiscard]] const symbols::CodeChoice& code() const { return code_; }
  /// The options that were given, as they might be typed again.
  [[nodiscard]] const Words& given() const { return given_; }
  [[nodiscard]] bool has_cpus() const { return !filter_.cpus.empty(); }

 private:
  /// Adds an option that shows in `given`.
  void add_option(Flags& flags, const std::string& names, const std::string& value_name,
                  const std::string& help, const Flags::Handler& handler);

  bool refuses_names_ = false;
  decode::SampleFilter filter_;
  symbols::CodeChoice code_;
  std::optional<std::string> times_;
  Words given_;
};

/// Throws UsageError for --show-on-off-events alone.
void check_switches(const decode::SwitchEvents& events);

}  // namespace collect::tool
