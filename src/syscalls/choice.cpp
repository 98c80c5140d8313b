#include "syscalls/choice.h"

#include <collect/error.h>
#include <fmt/core.h>

#include <algorithm>

#include "os/text.h"

namespace collect::syscalls {
namespace {

constexpr auto kClassNames = std::to_array<std::pair<std::string_view, unsigned>>({
    {"%file", kFile},
    {"%network", kNetwork},
    {"%net", kNetwork},
    {"%process", kProcess},
    {"%desc", kDesc},
    {"%memory", kMemory},
    {"%signal", kSignal},
    {"%ipc", kIpc},
    {"%creds", kCreds},
});

constexpr std::string_view kOnlyFailed = "failed";
constexpr std::string_view kSlowerThan = "slower-than=";
constexpr std::string_view kNoPaths = "no-fd-paths";

/// One of `SystemCalls::names`.
class Selector {
 public:
  explicit Selector(std::string_view item) : pattern_(os::lower_case(os::trim(item))) {
    excludes_ = pattern_.starts_with('!');
    if (excludes_) pattern_ = std::string(os::trim(std::string_view(pattern_).substr(1)));
    if (pattern_ == "all" || pattern_ == "%all") pattern_ = "*";
    for (const auto& [name, bit] : kClassNames) {
      // strace also takes a class without its sign. Of those words, "signal" and "ipc" are calls of
      // 32-bit programs too, but are in their classes.
      if (pattern_ == name || pattern_ == name.substr(1)) classes_ = bit;
    }
  }

  [[nodiscard]] bool excludes() const { return excludes_; }
  /// A number without a call has no name, and so matches only "*".
  [[nodiscard]] bool matches(const Call& call) const {
    if (classes_ != 0) return (call.classes & classes_) != 0;
    return !pattern_.empty() && os::matches_glob(pattern_, std::string(call.name));
  }

 private:
  std::string pattern_;
  bool excludes_ = false;
  unsigned classes_ = 0;
};

bool takes_descriptor(const Call& call) {
  return std::ranges::any_of(call.arguments,
                             [](Arg kind) { return kind == Arg::fd || kind == Arg::dirfd; });
}

}  // namespace

bool names_calls(const Table& table, std::string_view item) {
  const Selector selector(item);
  const auto matches = [&](const Call& call) { return selector.matches(call); };
  return std::ranges::any_of(table.calls(Abi::native), matches) ||
         std::ranges::any_of(table.calls(Abi::compat), matches);
}

std::string suggest_call(const Table& table, std::string_view item) {
  std::vector<std::string> known;
  for (const Call& call : table.calls(Abi::native)) {
    if (!call.name.empty()) known.emplace_back(call.name);
  }
  return os::suggest(os::lower_case(item.substr(item.starts_with('!') ? 1 : 0)), known);
}

Choice::Choice(const Table& table, SystemCalls wanted) : wanted_(std::move(wanted)) {
  if (wanted_.names.empty() || Selector(wanted_.names[0]).excludes()) {
    for (auto& numbers : numbers_) numbers.set();
    has_unknown_ = true;
  }
  for (const std::string& item : wanted_.names) {
    if (!names_calls(table, item)) {
      const std::string near = suggest_call(table, item);
      throw UsageError(os::quote(item) + " names no system call",
                       !near.empty()
                           ? near
                           : "give names, patterns such as 'open*', or the classes %file, "
                             "%network, %process, %desc, %memory, %signal, %ipc and %creds");
    }
    const Selector selector(item);
    if (selector.matches({})) has_unknown_ = !selector.excludes();
    for (const Abi abi : {Abi::native, Abi::compat}) {
      for (std::size_t number = 0; number < Table::kNumbers; ++number) {
        if (!selector.matches(table.calls(abi)[number])) continue;
        numbers_.at(static_cast<std::size_t>(abi))[number] = !selector.excludes();
      }
    }
  }
  for (std::size_t number = 0; wanted_.descriptor_paths && number < Table::kNumbers; ++number) {
    if (numbers_[0][number] && takes_descriptor(table.calls(Abi::native)[number]))
      follows_descriptors_ = true;
  }
}

bool Choice::needs(const Call& call) const {
  using enum Effect;
  switch (call.effect) {
    // An exec may return with another call's number, and an exit has the status.
    case execs:
    case exits_thread:
    case exits_process: return true;
    case opens:
    case duplicates:
    case may_duplicate:
    case closes:
    case closes_range:
    case changes_directory: return follows_descriptors_;
    default: return false;
  }
}

std::string to_event_name(const SystemCalls& wanted) {
  std::string text = os::join(wanted.names, ",");
  if (wanted.only_failed) text += fmt::format(";{}", kOnlyFailed);
  if (wanted.slower_than.count() != 0)
    text += fmt::format(";{}{}", kSlowerThan, wanted.slower_than.count());
  if (!wanted.descriptor_paths) text += fmt::format(";{}", kNoPaths);
  return text.empty() ? "" : std::string(kChoiceEventPrefix) + text;
}

SystemCalls from_event_name(std::string_view name) {
  SystemCalls wanted;
  const auto parts = os::split(name.substr(kChoiceEventPrefix.size()), ';');
  for (const std::string_view item : os::split_list(parts[0])) wanted.names.emplace_back(item);
  for (const std::string_view part : std::span(parts).subspan(1)) {
    if (part == kOnlyFailed) wanted.only_failed = true;
    if (part == kNoPaths) wanted.descriptor_paths = false;
    if (!part.starts_with(kSlowerThan)) continue;
    wanted.slower_than = std::chrono::nanoseconds(
        os::parse_integer<std::int64_t>(part.substr(kSlowerThan.size())).value_or(0));
  }
  return wanted;
}

}  // namespace collect::syscalls
