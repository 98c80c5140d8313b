#include "flags/fault_flags.h"

#include <collect/error.h>
#include <fmt/core.h>

#include "export/trace/event_printer.h"
#include "os/text.h"
#include "tasks/command.h"

namespace collect::tool {
namespace {

/// perf's manual writes -F=all.
std::string fault_word(const std::string& text) {
  return os::lower_case(os::trim(text.starts_with('=') ? text.substr(1) : text));
}

bool is_fault_kind(const std::string& word) {
  return word == "all" || word == "min" || word == "maj";
}

}  // namespace

void FaultFlags::add_to(Flags& flags, Sampling& sampling) {
  const auto is_value = [](const std::string& word) {
    return is_fault_kind(fault_word(word)) || !(word.starts_with('-') || tasks::is_program(word));
  };
  const auto major_only = [this] { major_ = true; };
  flags.remove("-F");
  flags.group("Events");
  flags.option_or_flag(
      "--pf", "KIND", "Page faults: maj (the default), min or all", is_value,
      [this](const std::string& text) { choose(fault_word(text)); }, major_only);
  flags.option_or_flag(
      "-F", "KIND", "As --pf; or with a number or 'max', as --freq", is_value,
      [this, &sampling](const std::string& text) {
        const std::string word = fault_word(text);
        if (word != "max" && word.find_first_of("0123456789") == std::string::npos)
          return choose(word);
        sampling.frequency_hz = parse_frequency(text);
      },
      major_only, true);
}

void FaultFlags::choose(const std::string& kind) {
  if (!is_fault_kind(kind))
    throw UsageError(os::quote(kind) + " is no kind of fault", "write maj, min or all");
  minor_ = minor_ || kind != "maj";
  major_ = major_ || kind != "min";
}

void FaultFlags::add_events(Options& options) const {
  const auto add = [&](std::string_view event, std::string_view name) {
    options.events.push_back({fmt::format("{}/period=1,name={}/", event, name)});
    options.sampling.with_data_address = true;
  };
  if (major_) add("major-faults", trace::kMajorFaultEvent);
  if (minor_) add("minor-faults", trace::kMinorFaultEvent);
}

}  // namespace collect::tool
