#include "flags/flags.h"

#include <collect/error.h>
#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "os/text.h"

namespace collect::tool {
namespace {

/// Goes before each value, so that CLI11 takes none for empty, for an option or for a list.
constexpr char kValueMark = ':';

}  // namespace

Flags::Flags(std::string usage, std::string description)
    : usage_(std::move(usage)), description_(std::move(description)) {
  add("-h,--help", {{}, Entry::Takes::nothing, heading_, "Print this help"});
}

void Flags::add(const std::string& names, Entry entry) {
  for (const std::string_view name : os::split(names, ',')) entry.names.emplace_back(name);
  entries_.push_back(std::move(entry));
}

void Flags::flag(const std::string& names, std::string help, std::function<void()> handler) {
  add(names, {{},
              Entry::Takes::nothing,
              heading_,
              std::move(help),
              [handler = std::move(handler)](const std::string&) { handler(); }});
}

void Flags::flag(const std::string& names, std::string help, bool& value) {
  flag(names, std::move(help), [&value] { value = true; });
}

void Flags::option(const std::string& names, std::string value_name, std::string help,
                   Handler handler) {
  add(names, {{},
              Entry::Takes::value,
              heading_,
              std::move(help),
              std::move(handler),
              std::move(value_name)});
}

void Flags::optional(const std::string& names, std::string value_name, std::string implied,
                     std::string help, Handler handler) {
  add(names, {{},
              Entry::Takes::attached_value,
              heading_,
              std::move(help),
              std::move(handler),
              "[=" + std::move(value_name) + "]",
              std::move(implied)});
}

void Flags::refuse(const std::string& names, std::string reason) {
  add(names, {{}, Entry::Takes::refused, "", std::move(reason)});
}

const Flags::Entry& Flags::find(const std::string& name) const {
  const Entry* found = nullptr;
  Words known;
  Words longer;
  for (const Entry& entry : entries_) {
    for (const std::string& own : entry.names) {
      if (own == name) found = &entry;
      if (own.starts_with("--") && entry.takes != Entry::Takes::refused) known.push_back(own);
      if (own.starts_with(name) && name.size() > 2) longer.push_back(own);
    }
  }
  // As in perf, a long name may be cut short while it stays unambiguous.
  if (found == nullptr && longer.size() == 1) return find(longer[0]);
  if (found == nullptr) {
    std::string fix = longer.empty() ? os::suggest(name, known)
                                     : "did you mean " + os::join(longer, " or ") + "?";
    if (fix.empty() || name.size() == 2)
      fix = "see `collect " + usage_.substr(0, usage_.find(' ')) + " --help`";
    throw UsageError("unknown option " + os::quote(name), fix);
  }
  if (found->takes == Entry::Takes::refused)
    throw UsageError(name + " is not supported: " + found->help);
  return *found;
}

Words Flags::normalize(std::span<const std::string>& rest) const {
  using Takes = Entry::Takes;
  Words options;
  const auto next_word = [&] { return std::exchange(rest, rest.subspan(1))[0]; };
  const auto emit = [&](const std::string& name, const Entry& entry,
                        std::optional<std::string> value) {
    if (entry.takes == Takes::nothing && value) throw UsageError(name + " takes no value");
    if (entry.takes == Takes::value && !value) {
      if (rest.empty())
        throw UsageError(fmt::format("{} needs a value: {}", name, entry.value_name));
      value = next_word();
    }
    options.push_back(entry.names.back());
    if (entry.takes != Takes::nothing)
      options.push_back(kValueMark + value.value_or(entry.implied));
  };

  while (!rest.empty() && rest[0].size() > 1 && rest[0][0] == '-') {
    const std::string word = next_word();
    if (word == "--") break;
    if (word.starts_with("--")) {
      const std::size_t equals = word.find('=');
      const std::string name = word.substr(0, equals);
      emit(name, find(name), name == word ? std::nullopt : std::optional(word.substr(equals + 1)));
      continue;
    }
    for (std::size_t at = 1; at < word.size();) {
      const std::string name{'-', word[at++]};
      const Entry& entry = find(name);
      std::optional<std::string> value;
      if (entry.takes != Takes::nothing && at < word.size()) {
        const bool equals = entry.takes == Takes::attached_value && word[at] == '=';
        value = word.substr(std::exchange(at, word.size()) + (equals ? 1 : 0));
      }
      emit(name, entry, value);
    }
  }
  return options;
}

void Flags::print_help() const {
  fmt::print("Usage: collect {}\n\n{}\n", usage_, description_);
  Words headings;
  for (const Entry& entry : entries_) {
    const bool listed = std::count(headings.begin(), headings.end(), entry.heading) != 0;
    if (!listed && entry.takes != Entry::Takes::refused) headings.push_back(entry.heading);
  }
  for (const std::string& heading : headings) {
    fmt::print("\n{}:\n", heading);
    for (const Entry& entry : entries_) {
      if (entry.heading != heading) continue;
      const char* gap = entry.takes == Entry::Takes::value ? " " : "";
      fmt::print("  {:<28}  {}\n", os::join(entry.names, ",") + gap + entry.value_name, entry.help);
    }
  }
}

std::optional<Words> Flags::parse(const Words& words) const {
  std::span<const std::string> rest = words;
  Words options = normalize(rest);

  CLI::App app;
  app.set_help_flag();
  std::map<const CLI::Option*, const Entry*> entry_of;
  for (const Entry& entry : entries_) {
    if (entry.takes == Entry::Takes::refused) continue;
    const std::string names = os::join(entry.names, ",");
    CLI::Option* option = entry.takes == Entry::Takes::nothing
                              ? app.add_flag(names)
                              : app.add_option(names, CLI::callback_t{});
    entry_of[option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)] = &entry;
  }
  std::reverse(options.begin(), options.end());
  app.parse(options);
  if (app.count("--help") != 0) {
    print_help();
    return std::nullopt;
  }

  std::map<const CLI::Option*, std::size_t> uses;
  for (const CLI::Option* option : app.parse_order()) {
    const Entry& entry = *entry_of.at(option);
    try {
      entry.handler(entry.takes == Entry::Takes::nothing
                        ? ""
                        : option->results().at(uses[option]++).substr(1));
    } catch (const UsageError& error) {
      throw UsageError(os::join(entry.names, ", ") + ": " + error.what(), error.fix());
    }
  }
  return Words(rest.begin(), rest.end());
}

std::optional<Words> Flags::parse_anywhere(const Words& words) const {
  Words others;
  for (auto rest = parse(words); rest; rest = parse({rest->begin() + 1, rest->end()})) {
    if (rest->empty()) return others;
    others.push_back(rest->front());
  }
  return std::nullopt;
}

}  // namespace collect::tool
