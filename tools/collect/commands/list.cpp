#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "commands/subcommands.h"
#include "event/catalog.h"
#include "event/probes.h"
#include "event/usdt.h"
#include "os/text.h"
#include "ui/console.h"
#include "ui/json.h"

namespace collect::tool {
namespace {

bool matches(const event::CatalogEntry& entry, std::string pattern) {
  if (pattern == "hw") pattern = "hardware";
  if (pattern == "sw") pattern = "software";
  for (const char* kind : {"hardware", "software", "cache", "pmu", "tracepoint"}) {
    if (pattern == kind) return entry.kind == kind;
  }
  if (pattern.find_first_of("*?[") == std::string::npos) pattern = "*" + pattern + "*";
  return os::matches_glob(pattern, entry.name) ||
         (!entry.alias.empty() && os::matches_glob(pattern, entry.alias));
}

constexpr std::string_view kForms = R"(
  rNNN                                               [raw hardware event]
  PMU/TERM=VALUE,.../                                [any PMU's event]
  mem:ADDRESS[/LENGTH][:rwx]                         [breakpoint]
  uprobe:PATH:SYMBOL, uretprobe:PATH:SYMBOL          [user probe]
  kprobe:SYMBOL, kretprobe:SYMBOL                    [kernel probe]
  usdt:PATH:[PROVIDER:]NAME                          [static probe]
)";

/// `pattern` is "usdt:PATH", perhaps followed by a colon and a pattern for PROVIDER:NAME.
std::vector<event::CatalogEntry> list_usdt(const std::string& pattern) {
  const std::vector<std::string_view> parts = os::split(pattern, ':');
  const std::string start = fmt::format("usdt:{}:", parts[1]);
  std::set<std::string> names;
  for (const event::UsdtSite& site :
       event::usdt_sites(event::open_probed_file(std::string(parts[1])))) {
    names.insert(site.provider + ":" + site.name);
  }
  std::vector<event::CatalogEntry> entries;
  for (const std::string& name : names) {
    if (matches({name, "", ""}, parts.size() > 2 ? pattern.substr(start.size()) : ""))
      entries.push_back({start + name, "", "usdt"});
  }
  return entries;
}

}  // namespace

int list(const Words& words) {
  bool json = false;
  Flags flags("list [--json] [PATTERN...]",
              "List this machine's events. A PATTERN is a glob, a part of a name, or a kind:\n"
              "hw, sw, cache, pmu or tracepoint. usdt:PATH lists a program's static probes.");
  flags.flag("-j,--json", "Print a JSON array", json);
  const auto given = flags.parse_anywhere(words);
  if (!given) return 0;
  const Words& patterns = *given;

  os::Notes notes;
  event::Tracefs tracefs;
  auto entries = event::list_events(event::list_pmus(event::sysfs_root()), tracefs, notes);
  std::erase_if(entries, [&](const event::CatalogEntry& entry) {
    const auto wanted = [&](const std::string& pattern) { return matches(entry, pattern); };
    return !patterns.empty() && std::none_of(patterns.begin(), patterns.end(), wanted);
  });
  for (const std::string& pattern : patterns) {
    if (pattern.starts_with("usdt:"))
      std::ranges::move(list_usdt(pattern), std::back_inserter(entries));
  }
  Json array = Json::array();
  for (const auto& [name, alias, kind] : entries) {
    if (json) {
      array.push_back(
          {{"name", name}, {"alias", alias.empty() ? Json() : Json(alias)}, {"kind", kind}});
    } else {
      fmt::print("  {:<50} [{}]\n",
                 os::printable(alias.empty() ? name : fmt::format("{} OR {}", name, alias)), kind);
    }
  }
  if (json) fmt::print("{}", to_text(array));
  if (!json && patterns.empty()) fmt::print("{}", kForms);
  Console console;
  for (const std::string& note : notes.all()) console.note(note);
  if (entries.empty()) console.note("no event matches");
  return 0;
}

}  // namespace collect::tool
