#include "event/syntax.h"

#include <collect/error.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace collect::event {
namespace {

using Kind = EventSyntax::Kind;

/// Makes random event text, and what it must parse to.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::vector<ItemSyntax> items() {
    std::vector<ItemSyntax> all(1 + below(3));
    for (ItemSyntax& item : all) {
      if (!text.empty()) text += pick({",", ", "});
      item.is_group = below(3) == 0;
      if (item.is_group) text += (item.name = pick({"", "both"})) + "{";
      for (std::size_t n = item.is_group ? 1 + below(3) : 1; n > 0; --n) {
        item.events.push_back(event());
        if (n > 1) text += ",";
      }
      if (!item.is_group) continue;
      item.modifiers = modifiers();
      text += item.modifiers.empty() ? "}" : "}:" + item.modifiers;
    }
    return all;
  }

  std::string text;

 private:
  std::string pick(const std::vector<std::string>& choices) {
    return choices[below(choices.size())];
  }

  std::string modifiers() {
    std::string letters = "ukhIGHpppPSDWe";
    std::shuffle(letters.begin(), letters.end(), random_);
    return letters.substr(0, below(4));
  }

  EventSyntax event() {
    EventSyntax event;
    event.offset = text.size();
    event.kind = static_cast<Kind>(below(8));
    event.name = pick({"cycles", "L1-dcache-loads", "a_b.c", "0x1f"});
    switch (event.kind) {
      case Kind::named: text += event.name; break;
      case Kind::tracepoint:
        text += (event.scope = pick({"sched", "s*"})) + ":" + event.name;
        break;
      case Kind::breakpoint:
        text += "mem:" + event.name + "/" + (event.length = pick({"1", "8"}));
        text += ":" + (event.scope = pick({"rw", "x"}));
        break;
      case Kind::uprobe:
      case Kind::uretprobe:
        text += event.kind == Kind::uprobe ? "uprobe:" : "uretprobe:";
        text += (event.scope = pick({"./a", "/x y/{z},1"})) + ":";
        text += event.name = pick({"main", "ns::f", "f+0x4"});
        break;
      case Kind::kprobe: text += "kprobe:" + event.name; break;
      case Kind::kretprobe: text += "kretprobe:" + event.name; break;
      case Kind::usdt:
        text += "usdt:" + (event.scope = "./a") + ":";
        text += event.name = pick({"begin", "app:begin"});
        break;
    }
    if (event.kind >= Kind::uprobe) arguments(event);
    // Without slashes, modifiers would be read as the last argument's type.
    event.has_slashes = below(2) == 0 || !event.arguments.empty();
    if (event.has_slashes) terms(event);
    event.modifiers = modifiers();
    if (!event.modifiers.empty())
      text += (event.has_slashes ? pick({"", ":"}) : ":") + event.modifiers;
    event.text = text.substr(event.offset);
    return event;
  }

  void arguments(EventSyntax& event) {
    const std::size_t start = text.size();
    for (std::size_t n = below(3); n > 0; --n) {
      text += pick({" ", "\t ", ", "});
      const Term argument{pick({"", "id"}), pick({"%di", "$retval:s32", "+8(%si):b4@2/32"}),
                          text.size()};
      text += argument.name + (argument.name.empty() ? "" : pick({"=", " = "})) + *argument.value;
      event.arguments.push_back(argument);
      event.arguments_start = start - event.offset;
      event.arguments_size = text.size() - start;
    }
  }

  void terms(EventSyntax& event) {
    text += "/";
    for (std::size_t n = below(4); n > 0; --n) {
      Term& term = event.terms.emplace_back(Term{pick({"period", "call-graph"}), {}, text.size()});
      text += term.name;
      if (const std::size_t form = below(3)) {
        term.value = form == 1 ? "0x10" : "a/b,c";
        text += form == 1 ? "=0x10" : "='a/b,c'";
      }
      if (n > 1) text += ",";
    }
    text += "/";
  }

  std::mt19937 random_;
};

TEST(EventSyntaxProperty, GeneratedTextParsesToWhatItWasMadeFrom) {
  for (unsigned seed = 0; seed < 5000; ++seed) {
    Generator generator(seed);
    const auto expected = generator.items();
    ASSERT_TRUE(parse_events(generator.text) == expected) << generator.text;
  }
}

TEST(EventSyntaxProperty, DamagedTextParsesOrPointsInsideItself) {
  const std::string noise("{}/,:=' \0\x1b\xffu", 12);
  for (unsigned seed = 0; seed < 5000; ++seed) {
    Generator generator(seed);
    generator.items();
    std::string text = generator.text;
    text.replace(generator.below(text.size()), generator.below(3), generator.below(2),
                 noise[generator.below(12)]);
    try {
      for (const ItemSyntax& item : parse_events(text)) {
        for (const EventSyntax& event : item.events)
          ASSERT_EQ(text.substr(event.offset, event.text.size()), event.text);
      }
    } catch (const UsageError& error) {
      const std::string message = error.what();
      const std::size_t column = std::stoul(message.substr(message.find(" at column ") + 11));
      ASSERT_TRUE(column >= 1 && column <= text.size() + 1) << message;
      ASSERT_EQ(message.find('\x1b'), std::string::npos);
    }
  }
}

}  // namespace
}  // namespace collect::event
