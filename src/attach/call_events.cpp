#include "attach/call_events.h"

#include <fmt/core.h>

#include <algorithm>

#include "tasks/tasks.h"

namespace collect::attach {
namespace {

using syscalls::Abi;

/// The kernel takes some 50 ms to close each tracepoint. So of many calls, only the commonest get
/// the one that has their strings.
constexpr std::size_t kMostWithStrings = 12;
constexpr auto kCommonestWithStrings = std::to_array<std::string_view>(
    {"openat", "open", "newfstatat", "statx", "access", "faccessat2", "readlink", "execve",
     "unlink", "unlinkat", "mkdir", "chdir"});

constexpr std::string_view kEntryPrefix = "sys_enter_";

event::Event call_event(std::string name, event::Event::Reach reach) {
  event::Event event{std::move(name)};
  event.attr.type = PERF_TYPE_SOFTWARE;
  event.attr.config = PERF_COUNT_SW_BPF_OUTPUT;
  event.attr.sample_type = PERF_SAMPLE_RAW;
  event.overrides.named = event.ignores_sampling = event.traces_calls = true;
  event.reach = reach;
  return event;
}

void copy_stack_settings(const perf_event_attr& from, perf_event_attr& to) {
  to.sample_type |= from.sample_type;
  to.sample_regs_user = from.sample_regs_user;
  to.sample_stack_user = from.sample_stack_user;
  to.sample_max_stack = from.sample_max_stack;
  to.exclude_callchain_user = from.exclude_callchain_user;
  to.exclude_callchain_kernel = from.exclude_callchain_kernel;
}

}  // namespace

CallEvents::CallEvents(const Options& options, event::Lookup& lookup, os::Notes& notes)
    : options_(options), lookup_(lookup), notes_(notes), choice_(table_, *options.system_calls) {}

void CallEvents::add(event::Events& events) {
  event::Events added = lookup_.resolve({{"raw_syscalls:sys_enter,raw_syscalls:sys_exit"}});
  event::assign_cgroups(added, options_.target.cgroups);
  for (event::Event& event : added) event.ignores_sampling = event.traces_calls = true;

  event::Event& data = added.emplace_back(
      call_event(std::string(syscalls::kDataEvent), event::Event::Reach::machine));
  const CallGraph& stacks = options_.sampling.call_graph;
  data.overrides.call_graph = stacks.mode;
  data.overrides.stack_bytes = stacks.stack_bytes;
  if (stacks.mode != CallGraph::Mode::none) {
    data.overrides.max_frames = stacks.max_frames;
    // The kernel's frames would be the same for every call.
    data.attr.exclude_callchain_kernel = 1;
  }
  if (std::string name = syscalls::to_event_name(choice_.wanted()); !name.empty()) {
    added.push_back(call_event(std::move(name), event::Event::Reach::none));
  }
  events.insert(events.begin(), added.begin(), added.end());
}

void CallEvents::complete(event::Events& events) {
  if (events[0].capture != CapturePath::bpf) replace_bpf(events);
}

std::string CallEvents::filter() const {
  // A tracepoint does not say whether its number is a 32-bit call's, so both meanings pass.
  const auto passes = [&](std::int64_t id) {
    return std::ranges::any_of(std::array{Abi::native, Abi::compat}, [&](Abi abi) {
      const syscalls::Call* call = table_.find(abi, id);
      return choice_.has(abi, id) || (call != nullptr && choice_.needs(*call));
    });
  };
  constexpr auto kEnd = static_cast<std::int64_t>(syscalls::Table::kNumbers);
  // A return from a signal handler exits with -1.
  std::string text = passes(kEnd) ? fmt::format("id<0||id>={}", kEnd) : "id<0";
  for (std::int64_t first = 0; first < kEnd; ++first) {
    if (!passes(first)) continue;
    std::int64_t last = first;
    while (last + 1 < kEnd && passes(last + 1)) ++last;
    if (first == 0 && last + 1 == kEnd) return "";
    text += first == last ? fmt::format("||id=={}", first)
                          : fmt::format("||(id>={}&&id<={})", first, last);
    first = last;
  }
  return text;
}

std::vector<event::Tracepoint> CallEvents::tracepoints_with_strings() {
  std::vector<event::Tracepoint> found;
  for (event::Tracepoint& tracepoint : lookup_.tracefs().find("syscalls", "sys_enter_*")) {
    const auto number = syscalls::number_of_tracepoint(
        std::string_view(tracepoint.name).substr(kEntryPrefix.size()));
    if (!number || !choice_.has(Abi::native, static_cast<std::int64_t>(*number))) continue;
    const auto& kinds = table_.calls(Abi::native)[*number].arguments;
    if (std::ranges::count(kinds, syscalls::Arg::path) == 0) continue;
    if (lookup_.tracefs().format(tracepoint).find("__data_loc") != std::string::npos) {
      found.push_back(std::move(tracepoint));
    }
  }
  if (found.size() <= kMostWithStrings) return found;
  std::erase_if(found, [](const event::Tracepoint& tracepoint) {
    return std::ranges::count(kCommonestWithStrings, tracepoint.name.substr(kEntryPrefix.size())) ==
           0;
  });
  return found;
}

void CallEvents::replace_bpf(event::Events& events) {
  const event::Event plain = events[0];
  const auto variant = [&](event::Tracepoint tracepoint, std::string name) {
    event::Event event = plain;
    event.attr.config = lookup_.tracefs().id(tracepoint);
    event.tracepoint = std::move(tracepoint);
    event.name = std::move(name);
    event.capture_reason.clear();
    return event;
  };
  events[0].filter = events[1].filter = filter();
  copy_stack_settings(events[2].attr, events[0].attr);
  events[2] = variant({"signal", "signal_deliver"}, std::string(syscalls::kSignalEvent));
  if (!tasks::copies_memory(options_)) return;

  const std::vector<event::Tracepoint> with_strings = tracepoints_with_strings();
  for (const event::Tracepoint& tracepoint : with_strings) {
    events.insert(events.begin() + 2,
                  variant(tracepoint, std::string(syscalls::kStringsEventPrefix) +
                                          tracepoint.name.substr(kEntryPrefix.size())));
  }
  notes_.add(
      fmt::format("without BPF{}, {} shown as addresses",
                  plain.capture_reason.empty() ? "" : " (" + plain.capture_reason + ")",
                  with_strings.empty()
                      ? "paths, structs and data are"
                      : "long paths are cut, and the paths of rare calls, structs and data are"));
}

}  // namespace collect::attach
