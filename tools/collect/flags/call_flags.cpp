#include "flags/call_flags.h"

#include <collect/error.h>

#include "event/lookup.h"
#include "flags/values.h"
#include "os/text.h"

namespace collect::tool {
namespace {

/// Throws UsageError for a word that is no event, with the call that it may have meant.
void check_event_word(const syscalls::Table& table, const std::string& word) {
  try {
    event::Lookup().resolve({{word}});
  } catch (const UsageError& error) {
    const std::string call = syscalls::suggest_call(table, word);
    throw UsageError(os::quote(word) + " is no system call and no event",
                     call.empty() ? error.fix() : call);
  }
}

}  // namespace

void CallFlags::add(Flags& flags, const std::string& name, std::string value_name, std::string help,
                    const Flags::Handler& handler) {
  const auto noting = [this, handler](const std::string& text) {
    given_ = true;
    handler(text);
  };
  if (value_name.empty()) return flags.flag(name, std::move(help), [noting] { noting(""); });
  flags.option(name, std::move(value_name), std::move(help), noting);
}

void CallFlags::add_choosing_flags(Flags& flags) {
  flags.group("System calls");
  add(flags, "--syscalls", "", "Trace calls, even if -e names only events",
      [](const std::string&) {});
  add(flags, "--failure", "", "Only the calls that fail",
      [this](const std::string&) { wanted_.only_failed = true; });
  add(flags, "--slower-than", "TIME", "Only the calls that take this long, such as 10ms",
      [this](const std::string& text) { wanted_.slower_than = parse_wait_time(text); });
  add(flags, "--no-fd-paths", "", "Do not follow descriptors to their paths, which costs less",
      [this](const std::string&) { wanted_.descriptor_paths = false; });
}

void CallFlags::add_copying_flags(Flags& flags) {
  flags.group("System calls");
  add(flags, "--strings", "", "Copy paths and structs from every process, with -a or -C too",
      [this](const std::string&) { wanted_.copy_memory = true; });
  add(flags, "--no-strings", "", "Read no memory of the target",
      [this](const std::string&) { wanted_.copy_memory = false; });
  add(flags, "--bytes", "N", "Also copy the first N bytes that are read or written, up to 4096",
      [this](const std::string& text) {
        const std::uint64_t bytes = os::trim(text) == "0" ? 0 : parse_size(text);
        wanted_.data_bytes = static_cast<std::uint32_t>(std::min<std::uint64_t>(bytes, UINT32_MAX));
      });
}

std::string CallFlags::take_calls(const std::string& text) {
  constexpr std::string_view kStracePrefix = "trace=";
  Words events;
  bool only_calls = false;
  bool excludes = false;
  for (const std::string_view typed : os::split(text, ',')) {
    std::string item = os::lower_case(os::trim(typed));
    if (item.starts_with(kStracePrefix)) {
      item.erase(0, kStracePrefix.size());
      only_calls = true;
    }
    // As in strace, "!" is for the rest of the list.
    if (item.starts_with('!')) {
      item = os::trim(item.substr(1));
      excludes = true;
    }
    const bool is_word = item.find_first_of(":/={}") == std::string::npos;
    const bool is_call =
        is_word && !item.empty() &&
        (only_calls || excludes || item.starts_with('%') || syscalls::names_calls(table_, item));
    if (is_call) {
      wanted_.names.push_back(excludes ? "!" + item : item);
      given_ = true;
    } else if (!item.empty()) {
      // A word among a PMU's terms or in a group is not an event by itself.
      if (is_word && text.find_first_of("/{") == std::string::npos) check_event_word(table_, item);
      events.emplace_back(typed);
    }
  }
  // Text without any item is left for the parser of events to refuse.
  return events.empty() && os::split_list(text).empty() ? "," : os::join(events, ",");
}

void CallFlags::take_calls(std::vector<EventRequest>& requests) {
  for (EventRequest& request : requests) {
    request.text = take_calls(request.text);
    if (request.text.empty() && (!request.filter.empty() || request.exclude_collector)) {
      throw UsageError("--filter and --exclude-perf apply to a tracepoint, and not to a call",
                       "name the tracepoint, as in -e syscalls:sys_enter_write --filter 'fd==1'");
    }
  }
  std::erase_if(requests, [](const EventRequest& request) { return request.text.empty(); });
}

SystemCalls CallFlags::wanted_in(const Options& options, bool can_pause) const {
  SystemCalls wanted = wanted_;
  const Target& target = options.target;
  // A close that is not seen would leave a descriptor with a wrong path.
  const bool sees_every_close = target.cpus.empty() && target.threads.empty() && target.inherit &&
                                !target.per_thread && !can_pause && options.delay.count() == 0 &&
                                options.windows.empty() && !options.output.flight_recorder;
  if (!sees_every_close) wanted.descriptor_paths = false;
  return wanted;
}

}  // namespace collect::tool
