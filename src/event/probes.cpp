#include "event/probes.h"

#include <collect/error.h>
#include <cxxabi.h>
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <map>

#include "event/advice.h"
#include "event/probe_arguments.h"
#include "os/files.h"
#include "os/text.h"

namespace collect::event {
namespace {

constexpr const char* kUserProbes = "uprobe_events";
constexpr const char* kKernelProbes = "kprobe_events";

/// A C++ function's qualified name without its parameters; any other name as it is.
std::string source_name(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol.substr(0, symbol.find('@'));
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!demangled) return symbol;
  std::string name = demangled.get();
  if (name.find("[clone .cold") != std::string::npos) return symbol;
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(kAnonymous)) != std::string::npos;) {
    name.erase(at, kAnonymous.size());
  }
  return name.substr(0, name.find_first_of("(["));
}

std::uint64_t function_address(const os::ElfFile& file, const std::string& path,
                               const std::string& name) {
  std::map<std::uint64_t, os::ElfFile::Function> matches;
  std::vector<std::string> others;
  for (auto& function : file.functions()) {
    if (function.superseded) continue;
    others.push_back(source_name(function.name));
    if (function.name == name || others.back() == name) matches.emplace(function.address, function);
  }
  if (matches.empty()) {
    std::sort(others.begin(), others.end());
    others.erase(std::unique(others.begin(), others.end()), others.end());
    const std::string near = os::suggest(name, others);
    throw UsageError(fmt::format("{} defines no function {}", os::quote(path), os::quote(name)),
                     near.empty() ? "if it is stripped, give the address instead, as 0x..." : near);
  }
  if (matches.size() > 1) {
    std::vector<std::string> choices;
    choices.reserve(matches.size());
    for (const auto& [address, function] : matches) {
      choices.push_back(fmt::format("{:#x} ({})", address, os::printable(function.name)));
    }
    throw UsageError(fmt::format("{} has several functions {}", os::quote(path), os::quote(name)),
                     "give one by address: " + os::join(choices, ", "));
  }
  if (matches.begin()->second.indirect) {
    throw UsageError(os::quote(name) + " only selects an implementation when the program loads",
                     "probe the implementation that runs, by its name or address");
  }
  return matches.begin()->first;
}

/// Where in the file `SYMBOL`, `SYMBOL+OFFSET` or `0xADDRESS` lies.
std::uint64_t probe_offset(const os::ElfFile& file, const EventSyntax& probe) {
  const auto parts = os::split(probe.name, '+');
  const auto added = parts.size() == 1 ? 0 : os::parse_number(parts.back());
  if (parts.size() > 2 || !added) throw UsageError("bad offset in " + os::quote(probe.name));
  auto address = parts[0].starts_with("0x") ? os::parse_number(parts[0]) : std::nullopt;
  if (!address) address = function_address(file, probe.scope, std::string(parts[0]));
  const auto offset = file.file_offset(*address + *added);
  if (!offset) {
    throw UsageError(
        fmt::format("{} is not in the code of {}", os::quote(probe.name), os::quote(probe.scope)));
  }
  return *offset;
}

std::string tracepoint_name(std::string_view symbol, std::size_t serial) {
  std::string name = fmt::format("p{}_{}", serial, symbol.substr(0, 40));
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

}  // namespace

os::ElfFile open_probed_file(const std::string& path) {
  if (::access(path.c_str(), R_OK) != 0) {
    throw UsageError(fmt::format("cannot read {}: {}", os::quote(path), os::error_text(errno)),
                     "give the path of a program or library");
  }
  std::optional<os::ElfFile> file = os::ElfFile::open(path);
  if (!file) throw UsageError(os::quote(path) + " is not an ELF program or library");
  return std::move(*file);
}

Probes::~Probes() {
  for (const auto& [list, tracepoint] : registered_) {
    command(list, "-:" + tracepoint.system + "/" + tracepoint.name);
  }
}

std::vector<std::string> Probes::definitions_of(const EventSyntax& probe, const os::ElfFile* file) {
  if (file == nullptr) {
    const std::string& place = probe.name;
    if (os::printable(place) != place || place.find_first_of("#;") != std::string::npos) {
      throw UsageError(os::quote(place) + " is not a kernel symbol");
    }
    return {place + function_arguments(probe, nullptr)};
  }
  // By descriptor, since tracefs cannot take a path with a space in it.
  const std::string path = os::path_of(file->fd());
  if (probe.kind != EventSyntax::Kind::usdt) {
    return {fmt::format("{}:{:#x}{}", path, probe_offset(*file, probe),
                        function_arguments(probe, file))};
  }
  const std::vector<UsdtSite> sites = find_usdt(*file, probe.scope, probe.name);
  auto [definitions, note] = usdt_arguments(probe, sites);
  if (!note.empty()) notes_.push_back(note);
  for (std::size_t i = 0; i < sites.size(); ++i) {
    // The kernel raises the semaphore in each process for as long as the probe is in it.
    const std::string semaphore =
        sites[i].semaphore ? fmt::format("({:#x})", *sites[i].semaphore) : "";
    definitions[i].insert(0, fmt::format("{}:{:#x}{}", path, sites[i].file_offset, semaphore));
  }
  return definitions;
}

Tracepoint Probes::add(const EventSyntax& probe) {
  using Kind = EventSyntax::Kind;
  const bool user = probe.kind != Kind::kprobe && probe.kind != Kind::kretprobe;
  const bool returns = probe.kind == Kind::uretprobe || probe.kind == Kind::kretprobe;
  const auto file = user ? std::optional(open_probed_file(probe.scope)) : std::nullopt;
  const std::vector<std::string> definitions = definitions_of(probe, file ? &*file : nullptr);

  if (system_.empty()) {
    sweep();
    // The time keeps runs apart that share a pid, in one process or across namespaces.
    system_ = fmt::format("collect_{}_{:x}", ::getpid(),
                          std::chrono::steady_clock::now().time_since_epoch().count());
  }
  Registered entry{user ? kUserProbes : kKernelProbes,
                   {system_, tracepoint_name(probe.name, registered_.size())}};
  if (::faccessat(tracefs_.root(), entry.list, F_OK, 0) != 0) {
    throw Error(ErrorKind::unsupported,
                fmt::format("this kernel has no {}probes", user ? 'u' : 'k'),
                advice::probes(user ? 'U' : 'K'));
  }
  // Further definitions under one name add places to the same tracepoint.
  for (const std::string& definition : definitions) {
    errno = command(entry.list, fmt::format("{}:{}/{} {}", returns ? 'r' : 'p', system_,
                                            entry.tracepoint.name, definition));
    if (errno == EACCES || errno == EPERM) os::throw_errno("cannot add a probe", "run as root");
    if (errno != 0) {
      const std::string plain = os::error_text(errno);
      const std::string logged = logged_error(entry.tracepoint);
      throw UsageError("the kernel refuses this probe: " + (logged.empty() ? plain : logged),
                       !probe.arguments.empty()
                           ? "an argument is such as id=%di, size=+8(%si):u32 or path=$arg1:string"
                       : user ? "a return probe needs the start of a function"
                              : "name a function in /proc/kallsyms that may be probed");
    }
    if (&definition == definitions.data()) registered_.push_back(entry);
  }
  return entry.tracepoint;
}

std::string Probes::logged_error(const Tracepoint& tracepoint) {
  // An entry has three lines: "[TIME] trace_uprobe: error: REASON", the command, and a caret.
  const std::string log = os::read_file("error_log", tracefs_.root()).value_or("");
  const std::vector<std::string_view> lines = os::split(log, '\n');
  const std::string name = tracepoint.system + "/" + tracepoint.name + " ";
  constexpr std::string_view kBeforeReason = "error: ";
  for (std::size_t i = 1; i + 1 < lines.size(); ++i) {
    const std::size_t start = lines[i - 1].find(kBeforeReason);
    if (lines[i].find(name) == std::string_view::npos || start == std::string_view::npos) continue;
    const std::string reason = os::printable(lines[i - 1].substr(start + kBeforeReason.size()));
    const std::size_t word = lines[i].rfind(' ', lines[i + 1].find('^')) + 1;
    const bool is_argument = word > lines[i].find(name) + name.size();
    std::string_view rest = lines[i].substr(word);
    return is_argument ? reason + " in " + os::quote(os::take_word(rest)) : reason;
  }
  return {};
}

void Probes::sweep() {
  for (const char* list : {kUserProbes, kKernelProbes}) {
    const std::string lines = os::read_file(list, tracefs_.root()).value_or("");
    for (std::string_view line : os::split(lines, '\n')) {
      const std::string_view name = os::split(os::take_word(line), ':').back();
      const auto parts = os::split(name.substr(0, name.find('/')), '_');
      if (parts.size() != 3 || parts[0] != "collect") continue;
      // A run in another pid namespace looks dead from here, but a probe in use cannot be removed.
      const auto owner = os::parse_integer<pid_t>(parts[1]);
      if (owner > 0 && ::kill(*owner, 0) != 0 && errno == ESRCH) {
        command(list, "-:" + std::string(name));
      }
    }
  }
}

int Probes::command(const char* list, const std::string& line) {
  // Never O_TRUNC, which would delete everyone's probes.
  const os::Fd fd = os::Fd::open(list, O_WRONLY | O_APPEND, tracefs_.root());
  return fd ? os::write_all(fd.get(), format::bytes_of(line + "\n")) : errno;
}

}  // namespace collect::event
