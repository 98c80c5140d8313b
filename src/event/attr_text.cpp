#include "event/attr_text.h"

#include <fmt/core.h>

#include <cstddef>

#include "format/bytes.h"
#include "os/text.h"

namespace collect::event {
namespace {

// Each list names the bits of one word, from the lowest up.
constexpr std::string_view kSampleTypeBits =
    "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER STACK_USER "
    "WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP DATA_PAGE_SIZE "
    "CODE_PAGE_SIZE WEIGHT_STRUCT";
constexpr std::string_view kReadFormatBits = "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST";
constexpr std::string_view kBranchTypeBits =
    "USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK IND_JUMP "
    "CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS";
constexpr std::string_view kAttrFlagBits =
    "disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle mmap "
    "comm freq inherit_stat enable_on_exec task watermark precise_ip mmap_data sample_id_all "
    "exclude_host exclude_guest exclude_callchain_kernel exclude_callchain_user mmap2 comm_exec "
    "use_clockid context_switch write_backward namespaces ksymbol bpf_event aux_output cgroup "
    "text_poke build_id inherit_thread remove_on_exec sigtrap";

std::string names_of_bits(std::uint64_t bits, std::string_view names) {
  std::vector<std::string> set;
  for (; !names.empty(); bits >>= 1) {
    const std::string_view name = os::take_word(names);
    if (bits & 1) set.emplace_back(name);
  }
  return os::join(set, "|");
}

/// perf does not list these bits in their order.
std::string sample_type_text(std::uint64_t type) {
  constexpr std::uint64_t kFirst = PERF_SAMPLE_WEIGHT - 1;
  constexpr std::uint64_t kSecond = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_REGS_INTR;
  constexpr std::uint64_t kThird = PERF_SAMPLE_DATA_SRC;
  std::vector<std::string> parts;
  for (const std::uint64_t bits : {kFirst, kSecond, kThird, ~(kFirst | kSecond | kThird)}) {
    if (type & bits) parts.push_back(names_of_bits(type & bits, kSampleTypeBits));
  }
  return os::join(parts, "|");
}

}  // namespace

std::string attr_text(const perf_event_attr& attr, std::string_view equals) {
  std::vector<std::string> members;
  const auto decimal = [&](std::string_view name, auto value) {
    if (value != 0) members.push_back(fmt::format("{}{}{}", name, equals, value));
  };
  const auto hex = [&](std::string_view name, std::uint64_t value) {
    if (value != 0) members.push_back(fmt::format("{}{}{:#x}", name, equals, value));
  };
  const auto bits = [&](std::string_view name, std::uint64_t value, std::string_view names) {
    if (value != 0)
      members.push_back(fmt::format("{}{}{}", name, equals, names_of_bits(value, names)));
  };
  decimal("type", attr.type);
  decimal("size", attr.size);
  hex("config", attr.config);
  decimal("{ sample_period, sample_freq }", attr.sample_period);
  if (attr.sample_type != 0)
    members.push_back(fmt::format("sample_type{}{}", equals, sample_type_text(attr.sample_type)));
  bits("read_format", attr.read_format, kReadFormatBits);

  // The flags are bit fields in the word after read_format.
  const format::Bytes stored = std::as_bytes(std::span(&attr, 1));
  auto flags = format::load<std::uint64_t>(&stored[offsetof(perf_event_attr, read_format) + 8]);
  for (std::string_view names = kAttrFlagBits; !names.empty();) {
    const std::string_view name = os::take_word(names);
    const unsigned width = name == "precise_ip" ? 2 : 1;
    decimal(name, flags % (1U << width));
    flags >>= width;
  }

  decimal("{ wakeup_events, wakeup_watermark }", attr.wakeup_events);
  decimal("bp_type", attr.bp_type);
  hex("{ bp_addr, config1 }", attr.config1);
  hex("{ bp_len, config2 }", attr.config2);
  bits("branch_sample_type", attr.branch_sample_type, kBranchTypeBits);
  hex("sample_regs_user", attr.sample_regs_user);
  decimal("sample_stack_user", attr.sample_stack_user);
  decimal("clockid", attr.clockid);
  hex("sample_regs_intr", attr.sample_regs_intr);
  decimal("aux_watermark", attr.aux_watermark);
  decimal("sample_max_stack", attr.sample_max_stack);
  decimal("aux_sample_size", attr.aux_sample_size);
  decimal("sig_data", attr.sig_data);
  return os::join(members, ", ");
}

}  // namespace collect::event
