#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "commands/subcommands.h"
#include "event/catalog.h"
#include "os/files.h"
#include "os/text.h"
#include "symbols/cache_paths.h"
#include "ui/console.h"
#include "ui/json.h"

namespace collect::tool {
namespace {

struct ListStyle {
  bool json = false;
  bool descriptions = true;
  bool terms = false;
};

/// The words that stand for kinds of event, and each kind that they stand for.
constexpr auto kKindWords = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"hw", "hardware"},
    {"hardware", "hardware"},
    {"sw", "software"},
    {"sw", "tool"},
    {"software", "software"},
    {"software", "tool"},
    {"tool", "tool"},
    {"cache", "cache"},
    {"hwcache", "cache"},
    {"pmu", "pmu"},
    {"pmu", "vendor"},
    {"vendor", "vendor"},
    {"tracepoint", "tracepoint"},
    {"sdt", "usdt"},
});

constexpr std::string_view kForms = R"(
  rNNN                                               [raw hardware event]
  PMU/TERM=VALUE,.../                                [any PMU's event]
  mem:ADDRESS[/LENGTH][:rwx]                         [breakpoint]
  uprobe:PATH:SYMBOL, uretprobe:PATH:SYMBOL          [user probe]
  kprobe:SYMBOL, kretprobe:SYMBOL                    [kernel probe]
  usdt:PATH:[PROVIDER:]NAME                          [static probe]
)";

/// `pattern` is in lower case, and is a glob or a part of the name.
bool name_matches(const std::string& pattern, const std::string& name) {
  const bool is_glob = pattern.find_first_of("*?[") != std::string::npos;
  return !name.empty() &&
         os::matches_glob(is_glob ? pattern : "*" + pattern + "*", os::lower_case(name));
}

/// What the words of the command line ask for. No words ask for everything.
class EventChoice {
 public:
  explicit EventChoice(const Words& words) : is_all_(words.empty()) {
    for (const std::string& typed : words) {
      const std::string word = os::lower_case(os::trim(typed));
      if (word == "metric" || word == "metrics" || word == "metricgroup" ||
          word == "metricgroups") {
        throw UsageError(word + " is not supported: collect has no lists of metrics",
                         "`collect list pmu` shows the events that metrics are made of");
      }
      bool is_kind = false;
      for (const auto& [own, kind] : kKindWords) {
        if (own != word) continue;
        kinds_.insert(kind);
        is_kind = true;
      }
      if (!is_kind && !word.starts_with("usdt:")) patterns_.push_back(word);
    }
  }

  [[nodiscard]] bool names_kind(std::string_view kind) const { return kinds_.contains(kind); }

  /// Whether it is worth listing that kind. Only a tracepoint's name has a colon.
  [[nodiscard]] bool may_want(std::string_view kind) const {
    return is_all_ || names_kind(kind) || std::ranges::any_of(patterns_, [&](const auto& pattern) {
             return kind == "tracepoint" || pattern.find(':') == std::string::npos;
           });
  }

  [[nodiscard]] bool wants(const event::CatalogEntry& entry) const {
    return is_all_ || names_kind(entry.kind) ||
           std::ranges::any_of(patterns_, [&](const std::string& pattern) {
             return name_matches(pattern, entry.name) || name_matches(pattern, entry.alias);
           });
  }

 private:
  bool is_all_;
  std::set<std::string_view> kinds_;
  Words patterns_;
};

/// `word` is "usdt:PATH", perhaps followed by a colon and a pattern for PROVIDER:NAME.
event::Catalog probes_of_program(const std::string& word) {
  const std::string path(os::split(word, ':')[1]);
  const std::size_t start = fmt::format("usdt:{}:", path).size();
  const std::string pattern = os::lower_case(word.substr(std::min(start, word.size())));
  event::Catalog entries = event::list_static_probes(path);
  std::erase_if(entries, [&](const event::CatalogEntry& entry) {
    return !name_matches(pattern, entry.name.substr(start));
  });
  return entries;
}

/// As in perf, "sdt" means the static probes of the programs in the build-id cache.
event::Catalog probes_of_cached_programs() {
  const std::string links = symbols::cache_folder() + "/.build-id/";
  std::set<std::string> paths;
  for (const std::string& start : os::list_directory(links)) {
    for (const std::string& rest : os::list_directory(links + start)) {
      // Each leads to ../../PATH/BUILD_ID.
      std::error_code not_a_link;
      const std::string folder =
          std::filesystem::read_symlink(std::filesystem::path(links) / start / rest, not_a_link)
              .parent_path();
      if (folder.starts_with("../../")) paths.insert(folder.substr(5));
    }
  }
  event::Catalog entries;
  for (const std::string& path : paths) {
    try {
      std::ranges::move(event::list_static_probes(path), std::back_inserter(entries));
    } catch (const Error&) {
      // It is the kernel, or a program that has been removed since.
    }
  }
  return entries;
}

event::Catalog find_listed_events(const Words& words, os::Notes& notes) {
  const EventChoice choice(words);
  const std::vector<event::Pmu> pmus = event::list_pmus(event::sysfs_root());
  event::Tracefs tracefs;
  event::Catalog entries = event::list_generic_events();
  const auto add = [&](event::Catalog more) {
    std::ranges::move(more, std::back_inserter(entries));
  };
  add(event::list_pmu_events(pmus));
  if (choice.may_want("vendor")) add(event::list_vendor_events(pmus, notes));
  if (choice.may_want("tracepoint")) add(event::list_tracepoints(tracefs, notes));
  std::erase_if(entries, [&](const event::CatalogEntry& entry) { return !choice.wants(entry); });
  for (const std::string& word : words) {
    if (word.starts_with("usdt:")) add(probes_of_program(word));
  }
  if (choice.names_kind("usdt")) {
    add(probes_of_cached_programs());
    notes.add("sdt covers the programs in ~/.debug; for any other, list usdt:PATH");
  }
  return entries;
}

void print_catalog_as_json(const event::Catalog& entries, const ListStyle& style) {
  Json array = Json::array();
  for (const auto& [name, alias, kind, description, terms] : entries) {
    Json entry = {{"name", name}, {"alias", alias.empty() ? Json() : Json(alias)}, {"kind", kind}};
    if (style.descriptions && !description.empty()) entry["description"] = description;
    if (style.terms && !terms.empty()) entry["terms"] = terms;
    array.push_back(std::move(entry));
  }
  fmt::print("{}", to_text(array));
}

void print_catalog(const event::Catalog& entries, const ListStyle& style) {
  for (const auto& [name, alias, kind, description, terms] : entries) {
    fmt::print("  {:<50} [{}]\n",
               os::printable(alias.empty() ? name : fmt::format("{} OR {}", name, alias)), kind);
    if (style.descriptions && !description.empty())
      fmt::print("       [{}]\n", os::printable(os::trim(description)));
    if (style.terms && !terms.empty()) fmt::print("       {}\n", os::printable(terms));
  }
}

}  // namespace

int list(const Words& words) {
  ListStyle style;
  Flags flags("list [OPTIONS] [PATTERN...]",
              "List this machine's events. A PATTERN is a glob, a part of a name, or a kind:\n"
              "hw, sw, cache, pmu, vendor, tracepoint or sdt. usdt:PATH lists a program's static\n"
              "probes.");
  flags.flag("-j,--json", "Print a JSON array", style.json);
  flags.flag("-d,--desc", "Describe vendors' events (the default); --no-desc does not",
             style.descriptions);
  flags.flag("-v,--long-desc", "The same as -d: descriptions are always whole", style.descriptions);
  flags.flag("--details", "Also give each PMU's or vendor's event as PMU/TERMS/", style.terms);
  flags.flag("--deprecated", "Not needed: deprecated events are always listed", [] {});
  flags.refuse("--cputype", "give the PMU's name as the pattern, as in `collect list cpu_atom`");
  flags.refuse("--raw-dump", "for a program, use --json");
  flags.refuse("--debug", "it has no debugging output; --details shows how events are encoded");
  const auto patterns = flags.parse_anywhere(words);
  if (!patterns) return 0;

  os::Notes notes;
  const event::Catalog entries = find_listed_events(*patterns, notes);
  style.json ? print_catalog_as_json(entries, style) : print_catalog(entries, style);
  if (!style.json && patterns->empty()) fmt::print("{}", kForms);
  Console console;
  for (const std::string& note : notes.all()) console.note(note);
  if (entries.empty()) console.note("no event matches");
  return 0;
}

}  // namespace collect::tool
