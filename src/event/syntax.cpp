#include "event/syntax.h"

#include <collect/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "os/text.h"

namespace collect::event {
namespace {

using Kind = EventSyntax::Kind;

constexpr std::string_view kModifiers = "ukhIGHpPSDWe";
constexpr std::string_view kAfterSymbol = ":/,{} \t\r\n";
constexpr std::string_view kAfterFetch = "/,{} \t\r\n";
constexpr std::size_t kLongestEvent = 4096;

bool is_word_letter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
         std::string_view("_-.*?[]!").find(c) != std::string_view::npos;
}

/// A recursive-descent parser for one `-e` text. Each method consumes the part that it is named
/// for.
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  std::vector<ItemSyntax> list() {
    accept_commas();
    std::vector<ItemSyntax> items{item()};
    while (accept_commas() && at_ != text_.size()) items.push_back(item());
    if (at_ != text_.size()) fail("expected ',' or the end", is_probe_ ? kArgumentsFix : "");
    return items;
  }

 private:
  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }

  [[noreturn]] void fail(std::string_view problem, std::string fix = {}) const {
    throw_at(text_, at_, problem, std::move(fix));
  }

  bool accept(char c) {
    if (peek() != c) return false;
    ++at_;
    return true;
  }

  std::string take_while(auto&& wanted) {
    const std::size_t start = at_;
    while (peek() != '\0' && wanted(peek())) ++at_;
    return std::string(text_.substr(start, at_ - start));
  }

  std::string take_until(std::string_view stops) {
    return take_while([&](char c) { return stops.find(c) == std::string_view::npos; });
  }

  void skip_spaces() {
    take_while([](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  }

  /// Takes a list's separator as people type it: with spaces around it, or doubled.
  bool accept_commas() {
    bool found = false;
    for (skip_spaces(); accept(','); skip_spaces()) found = true;
    return found;
  }

  [[nodiscard]] std::string required(std::string taken, std::string_view what) const {
    if (taken.empty()) fail(fmt::format("expected {}", what));
    return taken;
  }

  std::string word(std::string_view what) { return required(take_while(is_word_letter), what); }

  ItemSyntax item() {
    skip_spaces();
    const std::size_t start = at_;
    ItemSyntax item;
    item.name = take_while(is_word_letter);
    item.is_group = accept('{');
    if (!item.is_group) {
      at_ = start;
      item.name.clear();
    }
    item.events.push_back(event());
    if (item.is_group) {
      while (accept_commas() && peek() != '}') item.events.push_back(event());
      if (!accept('}')) fail("expected ',' or '}'");
      if (accept(':')) item.modifiers = modifiers();
      skip_spaces();
    }
    return item;
  }

  EventSyntax event() {
    skip_spaces();
    EventSyntax event;
    event.offset = at_;
    is_probe_ = false;
    event.name = word("an event");
    if (peek() == ':') qualified(event);
    event.has_slashes = accept('/');
    if (event.has_slashes) event.terms = terms();
    if (accept(':') || (event.has_slashes && is_word_letter(peek()))) event.modifiers = modifiers();
    event.text = text_.substr(event.offset, at_ - event.offset);
    if (event.text.size() > kLongestEvent) throw_at(text_, event.offset, "the event is too long");
    skip_spaces();
    return event;
  }

  /// At the colon after an event's first word.
  void qualified(EventSyntax& event) {
    constexpr std::array<std::pair<std::string_view, Kind>, 6> kPrefixes = {{
        {"mem", Kind::breakpoint},
        {"uprobe", Kind::uprobe},
        {"uretprobe", Kind::uretprobe},
        {"kprobe", Kind::kprobe},
        {"kretprobe", Kind::kretprobe},
        {"usdt", Kind::usdt},
    }};
    const std::size_t colon = at_++;
    for (const auto& [prefix, kind] : kPrefixes) {
      if (event.name != prefix) continue;
      event.kind = kind;
      return kind == Kind::breakpoint ? breakpoint(event) : probe(event);
    }
    if (libpfm_name(event, colon)) return;
    std::string second = word("a tracepoint or modifiers");
    const bool more_follows = peek() == ':' || peek() == '/';
    if (!more_follows && second.find_first_not_of(kModifiers) == std::string::npos) {
      at_ = colon;
      return;
    }
    event.kind = Kind::tracepoint;
    event.scope = std::exchange(event.name, std::move(second));
  }

  /// Takes the rest of a name that only libpfm4 has: one with "PMU::" or ":ATTRIBUTE=VALUE".
  bool libpfm_name(EventSyntax& event, std::size_t colon) {
    at_ = colon;
    std::string rest = take_while([](char c) { return is_word_letter(c) || c == ':' || c == '='; });
    if (!rest.starts_with("::") && rest.find('=') == std::string::npos) {
      at_ = colon + 1;
      return false;
    }
    // To libpfm4, "e" means edge detection.
    const std::size_t last = rest.rfind(':');
    const std::string_view letters = std::string_view(rest).substr(last + 1);
    if (last > 1 && letters != "e" && letters.find_first_not_of(kModifiers) == std::string::npos)
      rest.resize(last);
    at_ = colon + rest.size();
    event.name += rest;
    return true;
  }

  void breakpoint(EventSyntax& event) {
    event.name = word("an address");
    if (peek() == '/' && std::isdigit(static_cast<unsigned char>(peek(1))) != 0) {
      ++at_;
      event.length = word("a length");
    }
    const auto is_access = [](char c) { return c == 'r' || c == 'w' || c == 'x'; };
    if (is_access(peek(1)) && accept(':')) event.scope = take_while(is_access);
  }

  void probe(EventSyntax& event) {
    is_probe_ = true;
    if (event.kind != Kind::kprobe && event.kind != Kind::kretprobe) {
      event.scope = required(take_until(":"), "a path");
      if (!accept(':')) fail("expected ':' and a symbol after the path");
    }
    event.name = required(take_until(kAfterSymbol), "a symbol");
    while (peek() == ':' && peek(1) == ':') {
      at_ += 2;
      event.name += "::" + take_until(kAfterSymbol);
    }
    if (const std::size_t colon = at_; event.kind == Kind::usdt && accept(':')) {
      const std::string second = required(take_until(kAfterSymbol), "a probe's name");
      if (peek() == ':' || second.find_first_not_of(kModifiers) != std::string::npos) {
        event.name += ":" + second;
      } else {
        at_ = colon;
      }
    }
    const std::size_t start = at_;
    while (std::optional<Term> next = argument()) event.arguments.push_back(std::move(*next));
    if (event.arguments.empty()) return;
    event.arguments_start = start - event.offset;
    event.arguments_size = at_ - start;
  }

  /// Consumes nothing unless `NAME=` or the start of a fetch follows. No event starts like that, so
  /// commas may stand between arguments too.
  std::optional<Term> argument() {
    const std::size_t before = at_;
    accept_commas();
    Term argument{"", std::nullopt, at_};
    if (at_ != before && !starts_fetch(peek())) {
      argument.name = take_while(is_word_letter);
      skip_spaces();
    }
    if (argument.offset == before ||
        (argument.name.empty() ? !starts_fetch(peek()) : !accept('='))) {
      at_ = before;
      return std::nullopt;
    }
    skip_spaces();
    if (!starts_fetch(peek())) {
      fail("expected what to fetch",
           "write a register as %di, memory as +8(%di), or $arg1 or $retval");
    }
    argument.value = take_until(kAfterFetch);
    // A bit field has a slash of its own, as in "%di:b4@8/32".
    if (peek() == '/' && std::isdigit(static_cast<unsigned char>(peek(1))) != 0) {
      ++at_;
      *argument.value += "/" + take_until(kAfterFetch);
    }
    return argument;
  }

  std::vector<Term> terms() {
    std::vector<Term> terms;
    for (bool separated = true;; separated = accept_commas()) {
      skip_spaces();
      if (accept('/')) return terms;
      if (!separated) fail("expected ',' or the closing '/'");
      const std::size_t offset = at_;
      if (is_probe_ && starts_fetch(peek()))
        fail("expected a term or the closing '/'", kArgumentsFix);
      terms.push_back({word("a term or the closing '/'"), std::nullopt, offset});
      skip_spaces();
      if (accept('=')) terms.back().value = value();
    }
  }

  std::string value() {
    skip_spaces();
    if (!accept('\'')) return required(std::string(os::trim(take_until(",/{}"))), "a value");
    std::string quoted = required(take_until("'"), "a value");
    if (!accept('\'')) fail("expected the closing quote");
    return quoted;
  }

  std::string modifiers() {
    const std::size_t start = at_;
    std::string letters = word("modifiers");
    for (std::size_t i = 0; i < letters.size(); ++i) {
      if (kModifiers.find(letters[i]) == std::string_view::npos) {
        throw_at(text_, start + i, fmt::format("unknown modifier '{}'", letters[i]),
                 fmt::format("the modifiers are {}", kModifiers));
      }
      const auto earlier = std::count(letters.data(), letters.data() + i, letters[i]);
      if (earlier >= (letters[i] == 'p' ? 3 : 1)) {
        throw_at(text_, start + i, fmt::format("one '{}' too many", letters[i]));
      }
    }
    return letters;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  /// Of the latest event.
  bool is_probe_ = false;
};

}  // namespace

bool starts_fetch(char c) { return std::string_view("%$@+-\\").find(c) != std::string_view::npos; }

std::vector<ItemSyntax> parse_events(std::string_view text) { return Parser(text).list(); }

void throw_at(std::string_view text, std::size_t offset, std::string_view problem,
              std::string fix) {
  constexpr std::size_t kShownAround = 100;
  const std::size_t first = offset - std::min(offset, kShownAround);
  const std::string before = os::printable(text.substr(first, offset - first));
  const auto starts_character = [](char c) { return (c & 0xc0) != 0x80; };
  const auto indent = std::count_if(before.begin(), before.end(), starts_character);
  throw UsageError(fmt::format("{} at column {}\n  {}{}\n  {:>{}}", problem, offset + 1, before,
                               os::printable(text.substr(offset, kShownAround)), '^', indent + 1),
                   std::move(fix));
}

}  // namespace collect::event
