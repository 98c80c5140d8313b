#include "event/names.h"

#include <collect/error.h>
#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <span>

#include "os/text.h"

namespace collect::event {
namespace {

// In each table an entry's index is its number in the kernel, and its first spelling the usual one.
constexpr std::array kHardware = {
    "cpu-cycles|cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branch-instructions|branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend|idle-cycles-frontend",
    "stalled-cycles-backend|idle-cycles-backend",
    "ref-cycles",
};
constexpr std::array kSoftware = {
    "cpu-clock",
    "task-clock",
    "page-faults|faults",
    "context-switches|cs",
    "cpu-migrations|migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "dummy",
    "bpf-output",
    "cgroup-switches",
};
constexpr std::array kCaches = {
    "L1-dcache|l1-d|l1d|L1-data",
    "L1-icache|l1-i|l1i|L1-instruction",
    "LLC|L2",
    "dTLB|d-tlb|Data-TLB",
    "iTLB|i-tlb|Instruction-TLB",
    "branch|bpu|btb|bpc",
    "node",
};
constexpr std::array kCacheOperations = {
    "load|loads|read",
    "store|stores|write",
    "prefetch|prefetches|speculative-read|speculative-load",
};
constexpr std::array kCacheResults = {"refs|Reference|ops|access", "misses|miss"};
constexpr std::array kBranchBits = {
    "u",     "k",    "hv",    "any",     "any_call", "any_ret",  "ind_call",  "abort_tx",  "in_tx",
    "no_tx", "cond", "stack", "ind_jmp", "call",     "no_flags", "no_cycles", "save_type",
};

using Table = std::span<const char* const>;

/// Takes one of the table's spellings, and the dash after it, off the front of lower-case `text`.
std::optional<std::uint64_t> take_part(std::string_view& text, Table table) {
  for (std::size_t index = 0; index < table.size(); ++index) {
    const std::string spellings = os::lower_case(table[index]);
    for (const std::string_view spelling : os::split(spellings, '|')) {
      if (!text.starts_with(spelling)) continue;
      const std::string_view rest = text.substr(spelling.size());
      if (!rest.empty() && (rest[0] != '-' || rest.size() == 1)) continue;
      text = rest.substr(rest.empty() ? 0 : 1);
      return index;
    }
  }
  return std::nullopt;
}

std::optional<std::uint64_t> cache_config(std::string_view typed) {
  const std::string lower = os::lower_case(typed);
  std::string_view name = lower;
  const auto cache = take_part(name, kCaches);
  if (!cache) return std::nullopt;
  auto operation = take_part(name, kCacheOperations);
  const auto result = take_part(name, kCacheResults);
  if (!operation) operation = take_part(name, kCacheOperations);
  const bool read_only = *cache == PERF_COUNT_HW_CACHE_ITLB || *cache == PERF_COUNT_HW_CACHE_BPU;
  const bool stores = operation == std::uint64_t{PERF_COUNT_HW_CACHE_OP_WRITE};
  if (!name.empty() || (read_only && operation.value_or(0) != 0)) return std::nullopt;
  if (*cache == PERF_COUNT_HW_CACHE_L1I && stores) return std::nullopt;
  return *cache | operation.value_or(0) << 8 | result.value_or(0) << 16;
}

void add_counters(std::vector<GenericEvent>& events, std::uint32_t type, Table table) {
  for (std::size_t config = 0; config < table.size(); ++config) {
    const auto names = os::split(table[config], '|');
    events.push_back(
        {std::string(names[0]), std::string(names.size() > 1 ? names[1] : ""), type, config});
  }
}

}  // namespace

std::vector<GenericEvent> generic_events() {
  std::vector<GenericEvent> events;
  add_counters(events, PERF_TYPE_HARDWARE, kHardware);
  add_counters(events, PERF_TYPE_SOFTWARE, kSoftware);
  for (const char* cache : kCaches) {
    for (const char* access :
         {"loads", "load-misses", "stores", "store-misses", "prefetches", "prefetch-misses"}) {
      const std::string name = fmt::format("{}-{}", os::split(cache, '|')[0], access);
      if (const auto config = cache_config(name)) {
        events.push_back({name, "", PERF_TYPE_HW_CACHE, *config});
      }
    }
  }
  return events;
}

std::optional<GenericEvent> find_generic_event(std::string_view typed) {
  const std::string lower = os::lower_case(typed);
  const std::string_view name = lower;
  std::vector<GenericEvent> counters;
  add_counters(counters, PERF_TYPE_HARDWARE, kHardware);
  add_counters(counters, PERF_TYPE_SOFTWARE, kSoftware);
  for (const GenericEvent& event : counters) {
    if (name == event.name || (name == event.alias && !name.empty())) return event;
  }
  if (const auto config = cache_config(name)) {
    return GenericEvent{std::string(name), "", PERF_TYPE_HW_CACHE, *config};
  }
  if (!name.starts_with('r')) return std::nullopt;
  const auto code =
      os::parse_integer<std::uint64_t>(name.substr(name.starts_with("r0x") ? 3 : 1), 16);
  if (!code) return std::nullopt;
  return GenericEvent{std::string(name), "", PERF_TYPE_RAW, *code};
}

std::optional<std::string> arm_alias_of(const GenericEvent& event) {
  // The architectural events that the kernel's Arm driver takes for the generic ones.
  constexpr auto kAliases = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"cycles", "cpu_cycles"},
      {"instructions", "inst_retired"},
      {"cache-references", "l1d_cache"},
      {"cache-misses", "l1d_cache_refill"},
      {"branches", "br_retired"},
      {"branch-misses", "br_mis_pred"},
      {"bus-cycles", "bus_cycles"},
      {"stalled-cycles-frontend", "stall_frontend"},
      {"stalled-cycles-backend", "stall_backend"},
      {"L1-dcache-loads", "l1d_cache"},
      {"L1-dcache-load-misses", "l1d_cache_refill"},
      {"L1-icache-loads", "l1i_cache"},
      {"L1-icache-load-misses", "l1i_cache_refill"},
      {"dTLB-loads", "l1d_tlb"},
      {"dTLB-load-misses", "l1d_tlb_refill"},
      {"iTLB-loads", "l1i_tlb"},
      {"iTLB-load-misses", "l1i_tlb_refill"},
      {"LLC-loads", "ll_cache_rd"},
      {"LLC-load-misses", "ll_cache_miss_rd"},
      {"branch-loads", "br_pred"},
      {"branch-load-misses", "br_mis_pred"},
  });
  for (const auto& [generic, alias] : kAliases) {
    const auto known = find_generic_event(generic);
    if (known && known->type == event.type && known->config == event.config) {
      return std::string(alias);
    }
  }
  return std::nullopt;
}

std::string name_of(const perf_event_attr& attr,
                    const std::optional<format::TracingData>& tracing) {
  for (const GenericEvent& event : generic_events()) {
    if (event.type == attr.type && event.config == attr.config)
      return event.name == "cpu-cycles" ? event.alias : event.name;
  }
  if (attr.type != PERF_TYPE_TRACEPOINT)
    return fmt::format("{}/config={:#x}/", attr.type, attr.config);
  const std::string id = fmt::format("\nID: {}\n", attr.config);
  if (tracing) {
    for (const auto& [system, formats] : tracing->formats) {
      for (std::string_view text : formats) {
        if (text.find(id) != std::string_view::npos && os::take_word(text) == "name:") {
          return fmt::format("{}:{}", system, os::take_word(text));
        }
      }
    }
  }
  return fmt::format("tracepoint/config={}/", attr.config);
}

std::uint64_t parse_branch_filter(std::string_view list) {
  std::uint64_t bits = 0;
  const std::string lower = os::lower_case(list);
  auto names = os::split_list(lower);
  if (names.empty()) names.emplace_back();
  for (const std::string_view name : names) {
    const auto* found = std::find(kBranchBits.begin(), kBranchBits.end(), name);
    if (found == kBranchBits.end()) {
      throw UsageError("unknown branch filter " + os::quote(name),
                       "use " + os::join({kBranchBits.begin(), kBranchBits.end()}, ", "));
    }
    bits |= 1ULL << (found - kBranchBits.begin());
  }
  const bool only_levels = (bits & ~std::uint64_t{PERF_SAMPLE_BRANCH_PLM_ALL}) == 0;
  return only_levels ? bits | PERF_SAMPLE_BRANCH_ANY : bits;
}

}  // namespace collect::event
