#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// perf's event syntax, parsed without looking at the machine.
namespace collect::event {

/// One `name` or `name=value` between an event's slashes.
struct Term {
  std::string name;
  std::optional<std::string> value{};
  std::size_t offset = 0;

  bool operator==(const Term&) const = default;
};

struct EventSyntax {
  enum class Kind { named, tracepoint, breakpoint, uprobe, uretprobe, kprobe, kretprobe, usdt };

  Kind kind = Kind::named;
  /// The event as typed, and where it starts in the whole text.
  std::string text;
  std::size_t offset = 0;
  /// A tracepoint's subsystem, a user probe's path, or a breakpoint's accesses.
  std::string scope;
  /// The event, PMU, tracepoint or symbol; a breakpoint's address; or a USDT's [PROVIDER:]NAME.
  std::string name;
  /// A breakpoint's length.
  std::string length;
  /// What a probe fetches, as in `id=%di`. Each has a value, and perhaps no name.
  std::vector<Term> arguments;
  /// Where the arguments are in `text`, with the spaces before them.
  std::size_t arguments_start = 0;
  std::size_t arguments_size = 0;
  bool has_slashes = false;
  std::vector<Term> terms;
  std::string modifiers;

  bool operator==(const EventSyntax&) const = default;
};

/// A `{group}`, or a single event.
struct ItemSyntax {
  bool is_group = false;
  std::string name;
  std::vector<EventSyntax> events;
  std::string modifiers;

  bool operator==(const ItemSyntax&) const = default;
};

inline constexpr const char* kArgumentsFix =
    "a probe's arguments follow its symbol after spaces, as in 'uprobe:./app:parse id=%di'";

/// Whether a probe's argument can start with this letter, after its name.
bool starts_fetch(char c);

/// Throws a UsageError that points at the column where `text` goes wrong.
std::vector<ItemSyntax> parse_events(std::string_view text);

[[noreturn]] void throw_at(std::string_view text, std::size_t offset, std::string_view problem,
                           std::string fix = {});

}  // namespace collect::event
