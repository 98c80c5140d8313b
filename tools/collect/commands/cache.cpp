#include <fmt/chrono.h>
#include <fmt/core.h>

#include <csignal>

#include "commands/subcommands.h"
#include "flags/cache_limit.h"
#include "flags/values.h"
#include "os/text.h"
#include "symbols/cache_filler.h"
#include "symbols/cache_paths.h"
#include "ui/console.h"

namespace collect::tool {
namespace {

using CacheEntries = std::vector<symbols::BuildIdCache::Entry>;

std::string describe_entries(const CacheEntries& entries) {
  std::uint64_t bytes = 0;
  for (const auto& entry : entries) bytes += entry.bytes;
  return fmt::format("{} {}, {}", format_count(entries.size()),
                     entries.size() == 1 ? "entry" : "entries", os::format_bytes(bytes));
}

void list_entries(const CacheEntries& entries) {
  for (const auto& entry : entries) {
    const std::time_t time = std::chrono::system_clock::to_time_t(entry.recorded);
    fmt::print("{:%F %R}  {:>10}  {}{}\n", fmt::localtime(time), os::format_bytes(entry.bytes),
               os::printable(entry.key),
               entry.path.empty() ? "" : "  " + os::printable(entry.path));
  }
}

/// Returns whether all could be kept.
bool add_to_cache(symbols::BuildIdCache& cache, const Words& paths, bool any_owner) {
  // A copy past `ulimit -f` is then an error like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  Console console;
  symbols::HeldFiles held;
  bool complete = true;
  for (const std::string& path : paths) {
    perfdata::Recording recording(path, any_owner);
    for (const auto& failure : symbols::CacheFiller(cache, held).add_recording(recording)) {
      console.error(Error(failure));
      complete = false;
    }
  }
  return complete;
}

}  // namespace

int cache(const Words& words) {
  using Text = const std::string&;
  bool list = false;
  bool force = false;
  Words recordings;
  std::optional<std::uint64_t> prune_to;
  std::optional<std::chrono::system_clock::time_point> before;
  Flags flags("cache [OPTIONS]",
              "Show, fill or prune ~/.debug, where record keeps sampled binaries.");
  flags.flag("-l,--list", "List the entries, oldest first", list);
  flags.option("-a,--add", "FILE", "Keep the binaries that this recording's samples touch",
               [&](Text path) { recordings.push_back(path); });
  flags.flag("-f,--force", "Read a file that another user owns", force);
  flags.option("--prune", "SIZE", "Remove the oldest entries until the rest fit, such as in 500M",
               [&](Text text) { prune_to = os::trim(text) == "0" ? 0 : parse_size(text); });
  flags.option(
      "--older-than", "TIME", "Remove what has not been recorded for so long, such as 30d",
      [&](Text text) { before = std::chrono::system_clock::now() - parse_duration(text); });
  flags.flag("--clear", "Remove all that collect has kept",
             [&] { before = std::chrono::system_clock::time_point::max(); });
  const auto rest = flags.parse_anywhere(words);
  if (!rest) return 0;
  if (!rest->empty()) {
    throw UsageError("unexpected " + os::quote(rest->front()),
                     "use --list, --add FILE, --prune SIZE, --older-than TIME or --clear");
  }
  const std::string folder = symbols::cache_folder();
  if (folder.empty()) throw UsageError("there is no cache without a home folder", "set HOME");

  symbols::BuildIdCache cache(folder, cache_limit());
  const bool complete = add_to_cache(cache, recordings, force);
  if (prune_to || before) {
    const CacheEntries removed = cache.prune(
        prune_to.value_or(UINT64_MAX), before.value_or(std::chrono::system_clock::time_point{}));
    fmt::print("Removed {}\n", describe_entries(removed));
  }
  const CacheEntries entries = cache.entries();
  if (list) list_entries(entries);
  fmt::print("{}: {} of at most {}\n", os::printable(folder), describe_entries(entries),
             os::format_bytes(cache_limit()));
  return complete ? 0 : kExitFailure;
}

}  // namespace collect::tool
