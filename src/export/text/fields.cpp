#include "export/text/fields.h"

#include <collect/error.h>
#include <fmt/core.h>

#include <algorithm>

#include "os/text.h"

namespace collect::text {
namespace {

/// In the order of their bits.
constexpr std::array kFieldNames = {"comm",
                                    "pid",
                                    "tid",
                                    "cpu",
                                    "time",
                                    "period",
                                    "event",
                                    "trace",
                                    "addr",
                                    "ip",
                                    "sym",
                                    "symoff",
                                    "dso",
                                    "srcline",
                                    "dsoff",
                                    "misc",
                                    "tod",
                                    "data_src",
                                    "weight",
                                    "ins_lat",
                                    "cgroup",
                                    "iregs",
                                    "uregs",
                                    "brstack",
                                    "brstacksym",
                                    "phys_addr",
                                    "data_page_size",
                                    "code_page_size"};
/// By PERF_TYPE_*.
constexpr std::array kKindNames = {"hw", "sw", "trace", "cache", "raw", "break"};

/// Fields that a sample has only with one of some PERF_SAMPLE_* bits, and the setting for that.
struct FieldSource {
  unsigned fields;
  std::uint64_t sample_bits;
  const char* setting;
};
constexpr std::array<FieldSource, 15> kFieldSources = {{
    {kPid | kTid, PERF_SAMPLE_TID, nullptr},
    {kCpu, PERF_SAMPLE_CPU, "`Sampling::with_cpu`"},
    {kTime | kTod, PERF_SAMPLE_TIME, nullptr},
    {kAddr, PERF_SAMPLE_ADDR, "`Sampling::with_data_address`"},
    {kIp | kSrcline, PERF_SAMPLE_IP, nullptr},
    {kDataSrc, PERF_SAMPLE_DATA_SRC, "`Sampling::with_data_address`"},
    {kWeight, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, "`Sampling::with_weight`"},
    {kInsLat, PERF_SAMPLE_WEIGHT_STRUCT, nullptr},
    {kCgroup, PERF_SAMPLE_CGROUP, "`Sampling::all_cgroups`"},
    {kIregs, PERF_SAMPLE_REGS_INTR, "`Sampling::interrupt_registers`"},
    {kUregs, PERF_SAMPLE_REGS_USER, "`Sampling::user_registers`"},
    {kBrstack | kBrstacksym, PERF_SAMPLE_BRANCH_STACK, "`Sampling::branch_filter`"},
    {kPhysAddr, PERF_SAMPLE_PHYS_ADDR, "`Sampling::with_physical_address`"},
    {kDataPageSize, PERF_SAMPLE_DATA_PAGE_SIZE, "`Sampling::with_data_page_size`"},
    {kCodePageSize, PERF_SAMPLE_CODE_PAGE_SIZE, "`Sampling::with_code_page_size`"},
}};

/// Throws UsageError for those of perf's fields that collect does not print.
void refuse_field(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, const char*>, 5> kRefused = {{
      {"flags,callindent,synth,ipc,brstackinsn,brstackinsnlen",
       "it comes from decoding a hardware trace, which perf script does"},
      {"insn,insnlen,srccode", "use the field srcline, or `collect annotate`"},
      {"brstackoff", "use brstack or brstacksym"},
      {"metric", "use `collect stat -I`"},
      {"bpf-output", "use perf script"},
  }};
  for (const auto& [names, fix] : kRefused) {
    if (std::ranges::count(os::split(names, ','), name) != 0)
      throw UsageError(fmt::format("the field {} is not supported", os::quote(name)), fix);
  }
}

std::size_t index_of(std::string_view name, std::span<const char* const> names,
                     std::string_view what) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  throw UsageError(fmt::format("collect has no {} {}", what, os::quote(name)),
                   "choose from " + os::join({names.begin(), names.end()}, ", "));
}

}  // namespace

void Style::choose_fields(std::string_view typed) {
  const std::string lower = os::lower_case(typed);
  std::string_view text = lower;
  std::span<Choice> chosen = choices_;
  if (const std::size_t colon = text.find(':'); colon != std::string_view::npos) {
    chosen =
        chosen.subspan(index_of(os::trim(text.substr(0, colon)), kKindNames, "kind of event"), 1);
    text.remove_prefix(colon + 1);
  }
  const auto names = os::split_list(text);
  Choice given{.replaces = names.empty()};
  bool relative = false;
  for (const std::string_view name : names) {
    const bool has_sign = name.starts_with('+') || name.starts_with('-');
    const std::string_view bare = os::trim(name.substr(has_sign ? 1 : 0));
    refuse_field(bare);
    const unsigned bit = 1U << index_of(bare, kFieldNames, "field");
    (name.starts_with('-') ? given.removed : given.added) |= bit;
    (has_sign ? relative : given.replaces) = true;
  }
  if (relative && given.replaces) throw UsageError("either list the fields, or give each a + or -");
  for (Choice& choice : chosen) {
    if (given.replaces) choice = given;
    choice.added = (choice.added | given.added) & ~given.removed;
    choice.removed = (choice.removed | given.removed) & ~given.added;
  }
}

bool Style::asks_for(unsigned field) const {
  return std::any_of(choices_.begin(), choices_.end(),
                     [&](const Choice& choice) { return choice.added & field; });
}

unsigned Style::fields_for(const format::EventDescription& event) const {
  const perf_event_attr& attr = event.attr;
  const Choice& choice = choices_.at(std::min<std::size_t>(attr.type, PERF_TYPE_MAX));
  const bool tracepoint = attr.type == PERF_TYPE_TRACEPOINT;
  const bool chain = (attr.sample_type & PERF_SAMPLE_CALLCHAIN) && !hide_call_graph;
  unsigned usual = kComm | kTid | kCpu | kTime | kEvent | (tracepoint ? kTrace : kPeriod);
  if (!tracepoint || chain) usual |= kIp | kSym | kSymoff | kDso;
  if (json) usual |= kPid | kPeriod | kIp | kSym | kSymoff | kDso | kAddr;

  const bool never_samples = attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_DUMMY;
  unsigned lacking = 0;
  for (const auto& [fields, sample_bits, setting] : kFieldSources) {
    if (attr.sample_type & sample_bits) continue;
    lacking |= fields;
    const unsigned missing = choice.added & fields;
    if (missing == 0 || never_samples) continue;
    throw UsageError(fmt::format("samples of {} have no field '{}'", os::quote(event.name),
                                 kFieldNames.at(static_cast<std::size_t>(__builtin_ctz(missing)))),
                     setting == nullptr
                         ? "leave that field out"
                         : fmt::format("leave that field out, or record with {}", setting));
  }
  unsigned wanted = ((choice.replaces ? 0 : usual) | choice.added) & ~choice.removed;
  // A line is printed under the address that it belongs to.
  if (wanted & kSrcline) wanted |= kIp;
  if (wanted & kDsoff) wanted |= kDso;
  return wanted & ~lacking & (tracepoint ? ~0U : ~kTrace);
}

}  // namespace collect::text
