#include "flags/flags.h"

#include <collect/error.h>
#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <cassert>
#include <map>
#include <utility>

#include "flags/released_names.h"
#include "os/text.h"

namespace collect::tool {
namespace {

/// getopt_long returns this plus the name's index for a long option, and the letter for a short
/// one.
constexpr int kFirstLongCode = 256;

std::string command_of(const std::string& usage) { return usage.substr(0, usage.find(' ')); }

/// In perf, "--no-x" undoes "--x", and the other way round.
std::string opposite_of(const std::string& name) {
  return name.starts_with("--no-") ? "--" + name.substr(5) : "--no-" + name.substr(2);
}

}  // namespace

/// The entries in the form that getopt_long takes. It points into them.
struct Flags::GetoptTable {
  explicit GetoptTable(const std::vector<Entry>& entries) {
    for (const Entry& entry : entries) {
      const int argument = entry.takes == Entry::Takes::nothing ? no_argument
                           : entry.takes == Entry::Takes::value ? required_argument
                                                                : optional_argument;
      for (const std::string& name : entry.names) {
        int code = static_cast<unsigned char>(name[1]);
        if (name.starts_with("--")) {
          code = kFirstLongCode + static_cast<int>(long_options.size());
          long_options.push_back({name.c_str() + 2, argument, nullptr, code});
        } else {
          // A letter that may be a flag can have others after it in its word.
          const bool bundles = entry.takes == Entry::Takes::value_or_nothing && !entry.attaches;
          const int colons = bundles ? 0 : argument;
          letters += name[1] + std::string(static_cast<std::size_t>(colons), ':');
        }
        by_code.emplace(code, Use{name, &entry});
      }
    }
    long_options.push_back({});
  }

  /// "+" stops at the first word that is no option, and ":" leaves the messages to us.
  std::string letters = "+:";
  std::vector<::option> long_options;
  std::map<int, Use> by_code;
};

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
  entries_.back().without_value = [&value] { value = false; };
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

void Flags::option_or_flag(const std::string& names, std::string value_name, std::string help,
                           std::function<bool(const std::string&)> is_value, Handler with_value,
                           std::function<void()> without, bool attaches) {
  option(names, std::move(value_name), std::move(help), std::move(with_value));
  Entry& entry = entries_.back();
  entry.takes = Entry::Takes::value_or_nothing;
  entry.is_value = std::move(is_value);
  entry.without_value = std::move(without);
  entry.attaches = attaches;
}

void Flags::refuse_others_of(const Flags& other, const std::string& reason) {
  for (const Entry& entry : other.entries_) {
    for (const std::string& name : entry.names) {
      if (find(name) == entries_.end()) refuse(name, reason);
    }
  }
}

std::vector<Flags::Entry>::iterator Flags::find(const std::string& name) {
  return std::ranges::find_if(
      entries_, [&](const Entry& entry) { return std::ranges::count(entry.names, name) != 0; });
}

void Flags::reword(const std::string& name, std::string help) {
  const auto entry = find(name);
  assert(entry != entries_.end());
  entry->help = std::move(help);
}

void Flags::remove(const std::string& name) {
  const auto entry = find(name);
  assert(entry != entries_.end());
  std::erase(entry->names, name);
  if (entry->names.empty()) entries_.erase(entry);
}

void Flags::throw_unknown(const std::string& name) const {
  Words known;
  Words longer;
  for (const Entry& entry : entries_) {
    for (const std::string& own : entry.names) {
      if (own.starts_with("--") && entry.takes != Entry::Takes::refused) known.push_back(own);
      if (own.starts_with(name) && name.size() > 2) longer.push_back(own);
    }
  }
  std::string fix =
      longer.empty() ? os::suggest(name, known) : "did you mean " + os::join(longer, " or ") + "?";
  if (fix.empty() || name.size() == 2) fix = "see `collect " + command_of(usage_) + " --help`";
  throw UsageError("unknown option " + os::quote(name), fix);
}

void Flags::throw_misuse(const GetoptTable& table, int code) const {
  const auto found = table.by_code.find(code);
  if (found == table.by_code.end()) throw_unknown({'-', static_cast<char>(code)});
  const Use& use = found->second;
  if (use.entry->takes == Entry::Takes::nothing) throw UsageError(use.name + " takes no value");
  throw UsageError(fmt::format("{} needs a value: {}", use.name, use.entry->value_name));
}

Flags::Use Flags::undoing(const GetoptTable& table, const std::string& word) const {
  const std::string name = word.substr(0, word.find('='));
  const auto found = std::ranges::find(table.by_code, opposite_of(word),
                                       [](const auto& each) { return each.second.name; });
  if (found == table.by_code.end()) throw_unknown(name);
  const Entry& entry = *found->second.entry;
  if (entry.takes == Entry::Takes::refused)
    throw UsageError(name + " is not supported: " + entry.help);
  if (entry.takes != Entry::Takes::nothing || !entry.without_value) {
    throw UsageError(name + " is not supported: " + found->second.name + " has no opposite",
                     "leave both out, to get the default");
  }
  return {name, &entry};
}

std::vector<Flags::Use> Flags::take_options(Words& words) const {
  const GetoptTable table(entries_);
  std::string program = "collect";
  std::vector<char*> argv = {program.data()};
  for (std::string& word : words) argv.push_back(word.data());
  const auto argc = static_cast<int>(argv.size());
  argv.push_back(nullptr);

  std::vector<Use> uses;
  // 0 makes getopt_long forget an earlier command line.
  ::optind = 0;
  for (;;) {
    const int word_before = std::max(::optind, 1);
    const int code =
        // NOLINTNEXTLINE(concurrency-mt-unsafe): options are read before any thread starts.
        ::getopt_long(argc, argv.data(), table.letters.c_str(), table.long_options.data(), nullptr);
    if (code == -1) break;
    if (code == '?' && ::optopt == 0) {
      // A long name that is unknown, or is cut so short that it is ambiguous.
      std::string& word = words[static_cast<std::size_t>(::optind - 2)];
      const std::string name = word.substr(0, word.find('='));
      if (const auto whole = released_name(command_of(usage_), name); whole && *whole != name) {
        word.replace(0, name.size(), *whole);
        return take_options(words);
      }
      uses.push_back(undoing(table, word));
      continue;
    }
    if (code == '?' || code == ':') throw_misuse(table, ::optopt);
    Use use = table.by_code.at(code);
    const Entry& entry = *use.entry;
    if (entry.takes == Entry::Takes::refused)
      throw UsageError(use.name + " is not supported: " + entry.help);
    if (::optarg != nullptr) {
      // perf also takes -z=3 for -z3.
      const bool has_sign =
          code < kFirstLongCode && entry.takes == Entry::Takes::attached_value && *::optarg == '=';
      use.value = ::optarg + (has_sign ? 1 : 0);
    } else if (entry.takes != Entry::Takes::value_or_nothing) {
      use.value = entry.implied;
    } else if (::optind > word_before && ::optind < argc &&
               entry.is_value(argv[static_cast<std::size_t>(::optind)])) {
      use.value = argv[static_cast<std::size_t>(::optind++)];
    }
    uses.push_back(std::move(use));
  }
  words.erase(words.begin(), words.begin() + (::optind - 1));
  return uses;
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
      const char* gap = entry.value_name.empty() || entry.value_name[0] == '[' ? "" : " ";
      fmt::print("  {:<28}  {}\n", os::join(entry.names, ",") + gap + entry.value_name, entry.help);
    }
  }
}

std::optional<Words> Flags::parse(const Words& words) const {
  Words rest = words;
  const std::vector<Use> uses = take_options(rest);
  const Entry* help = &entries_.front();
  if (std::ranges::any_of(uses, [&](const Use& use) { return use.entry == help; })) {
    print_help();
    return std::nullopt;
  }
  for (const Use& use : uses) {
    try {
      use.value ? use.entry->handler(*use.value) : use.entry->without_value();
    } catch (const UsageError& error) {
      throw UsageError(os::join(use.entry->names, ", ") + ": " + error.what(), error.fix());
    }
  }
  return rest;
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
