#include "export/text/sample_words.h"

#include <fmt/core.h>

#include <array>

#include "format/decoder.h"
#include "os/text.h"

namespace collect::text {
namespace {

/// From a list with ";" between its items. Empty past its end.
std::string item_at(std::string_view list, std::size_t index) {
  const std::vector<std::string_view> items = os::split(list, ';');
  return std::string(index < items.size() ? items[index] : "");
}

/// `list` has an item for each bit, from the lowest up. Empty items are left out.
std::vector<std::string> items_of_bits(std::string_view list, std::uint64_t bits) {
  std::vector<std::string> items;
  for (const std::string_view item : os::split(list, ';')) {
    if ((bits & 1) && !item.empty()) items.emplace_back(item);
    bits >>= 1;
  }
  return items;
}

std::string any_of_items(const std::vector<std::string>& items) {
  return items.empty() ? "N/A" : os::join(items, " or ");
}

/// The bits of the cache level and of the TLB have these two in the same places.
std::string hit_or_miss(std::uint64_t bits) {
  return std::string(bits & PERF_MEM_LVL_HIT ? " hit" : "") +
         (bits & PERF_MEM_LVL_MISS ? " miss" : "");
}

std::string cache_level_text(const perf_mem_data_src& source) {
  std::vector<std::string> levels = items_of_bits(
      "N/A;;;L1;LFB/MAB;L2;L3;Local RAM;Remote RAM (1 hop);Remote RAM (2 hops);Remote Cache (1 "
      "hop);"
      "Remote Cache (2 hops);I/O;Uncached",
      source.mem_lvl);
  if (const unsigned number = source.mem_lvl_num; number != 0) {
    const std::string hops =
        item_at(";core, same node ;node, same socket ;socket, same board ;board ", source.mem_hops);
    const std::string name = item_at(";;;;;;;;;CXL;I/O;Any cache;LFB/MAB;RAM;PMEM;N/A", number);
    levels.push_back(hops + (name.empty() ? fmt::format("L{}", number) : name));
  }
  return (source.mem_remote ? "Remote " + os::join(levels, " or ") : any_of_items(levels)) +
         hit_or_miss(source.mem_lvl);
}

std::string register_name(unsigned number, std::string_view architecture) {
  std::string name;
  if (architecture == "aarch64" || architecture == "arm64") {
    name = number < 30 ? fmt::format("x{}", number) : item_at("lr;sp;pc", number - 30);
  } else if (architecture == "x86_64" || architecture.ends_with("86")) {
    name = number < 32 ? item_at(
                             "AX;BX;CX;DX;SI;DI;BP;SP;IP;FLAGS;CS;SS;DS;ES;FS;GS;R8;R9;R10;"
                             "R11;R12;R13;R14;R15",
                             number)
                       : fmt::format("XMM{}", (number - 32) / 2);
  }
  return name.empty() ? fmt::format("#{}", number) : name;
}

}  // namespace

std::string_view mode_letter(unsigned misc) {
  constexpr std::array<std::string_view, 8> kLetters = {"", "K", "U", "H", "G", "g"};
  return kLetters.at(misc & PERF_RECORD_MISC_CPUMODE_MASK);
}

std::vector<std::pair<std::string, std::uint64_t>> named_registers(
    const format::Registers& registers, std::string_view architecture) {
  std::vector<std::pair<std::string, std::uint64_t>> named;
  format::Decoder values(registers.values);
  for (unsigned number = 0; number < 64 && !values.rest().empty(); ++number) {
    if (registers.mask >> number & 1)
      named.emplace_back(register_name(number, architecture), values.u64());
  }
  return named;
}

std::string data_source_text(std::uint64_t data_source) {
  const perf_mem_data_src source{data_source};
  const auto first_or_no = [](const std::vector<std::string>& items) {
    return items.empty() ? "No" : items.front();
  };
  constexpr unsigned kSnoopBits = 5;
  const std::uint64_t snoop = source.mem_snoop | std::uint64_t{source.mem_snoopx} << kSnoopBits;
  const bool is_blocked = source.mem_blk != 0 && !(source.mem_blk & PERF_MEM_BLK_NA);
  return fmt::format(
      "|OP {}|LVL {}|SNP {}|TLB {}{}|LCK {}|BLK  {}",
      first_or_no(items_of_bits("N/A;LOAD;STORE;PFETCH;EXEC", source.mem_op)),
      cache_level_text(source),
      any_of_items(items_of_bits("N/A;None;Hit;Miss;HitM;Fwd;Peer", snoop)),
      any_of_items(items_of_bits("N/A;;;L1;L2;Walker;Fault", source.mem_dtlb)),
      hit_or_miss(source.mem_dtlb), first_or_no(items_of_bits("N/A;Yes", source.mem_lock)),
      is_blocked ? os::join(items_of_bits(";Data;Addr", source.mem_blk), " ") : "N/A");
}

std::string branch_flags_text(const perf_branch_entry& branch) {
  const char prediction = branch.predicted ? 'P' : branch.mispred ? 'M' : '-';
  return fmt::format("{}/{}/{}/{}/{}", prediction, branch.in_tx ? 'X' : '-',
                     branch.abort ? 'A' : '-', std::uint64_t{branch.cycles},
                     item_at(";COND;UNCOND;IND;CALL;IND_CALL;RET;SYSCALL;SYSRET;COND_CALL;COND_RET;"
                             "ERET;IRQ;SERROR;NO_TX",
                             branch.type));
}

}  // namespace collect::text
