#include "symbols/instructions.h"

#include <capstone/capstone.h>

#include <span>

#include "os/text.h"
#include "symbols/binary.h"

namespace collect::symbols {
namespace {

/// A Capstone handle, with room for one instruction.
class Disassembler {
 public:
  explicit Disassembler(unsigned machine) {
    const bool is_x86 = machine == EM_X86_64 || machine == EM_386;
    if (!is_x86 && machine != EM_AARCH64) return;
    const cs_mode x86_mode = machine == EM_386 ? CS_MODE_32 : CS_MODE_64;
    if (::cs_open(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, is_x86 ? x86_mode : CS_MODE_ARM,
                  &handle_) != CS_ERR_OK) {
      return;
    }
    ::cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
    decoded_ = ::cs_malloc(handle_);
    fixed_size_ = is_x86 ? 0 : 4;
  }
  Disassembler(const Disassembler&) = delete;
  Disassembler& operator=(const Disassembler&) = delete;
  ~Disassembler() {
    if (decoded_ != nullptr) ::cs_free(decoded_, 1);
    if (handle_ != 0) ::cs_close(&handle_);
  }

  [[nodiscard]] bool is_open() const { return decoded_ != nullptr; }

  /// The size is 0 if nothing tells where the next instruction starts.
  Instruction decode(std::span<const std::uint8_t> code, std::uint64_t address) {
    const std::uint8_t* bytes = code.data();
    std::size_t size = code.size();
    std::uint64_t next = address;
    if (!::cs_disasm_iter(handle_, &bytes, &size, &next, decoded_))
      return {address, fixed_size_, ""};
    std::string_view operands = decoded_->op_str;
    Instruction instruction{address, decoded_->size, decoded_->mnemonic};
    if (!operands.empty()) (instruction.text += ' ') += operands;
    if (::cs_insn_group(handle_, decoded_, CS_GRP_BRANCH_RELATIVE)) {
      // The target is the last operand, which Arm writes with a '#'.
      operands.remove_prefix(operands.find_last_of(" #") + 1);
      instruction.target = os::parse_number(operands);
    }
    return instruction;
  }

 private:
  csh handle_ = 0;
  cs_insn* decoded_ = nullptr;
  std::uint64_t fixed_size_ = 0;
};

/// Empty unless a section of code holds the whole range. A debug file has only the headers.
std::span<const std::uint8_t> code_between(const os::ElfFile& file, std::uint64_t start,
                                           std::uint64_t end) {
  for (const os::ElfFile::Section& section : file.sections()) {
    if (!section.is_code || section.type == SHT_NOBITS || start < section.address) continue;
    const std::string_view bytes = file.bytes_of(section);
    if (end < start || end - section.address > bytes.size()) continue;
    return {reinterpret_cast<const std::uint8_t*>(bytes.data()) + (start - section.address),
            end - start};
  }
  return {};
}

}  // namespace

std::vector<Instruction> disassemble(CodeAddress start, std::uint64_t end,
                                     const std::set<std::uint64_t>& known_starts) {
  const os::ElfFile& file = start.binary->files().code;
  const std::span<const std::uint8_t> code = code_between(file, start.link_address, end);
  Disassembler disassembler(file.machine());
  std::vector<Instruction> instructions;
  if (code.empty() || !disassembler.is_open()) return instructions;
  for (std::uint64_t address = start.link_address; address < end;) {
    Instruction& instruction = instructions.emplace_back(
        disassembler.decode(code.subspan(address - start.link_address), address));
    if (instruction.size == 0) {
      const auto next = known_starts.upper_bound(address);
      instruction.size = (next == known_starts.end() ? end : std::min(end, *next)) - address;
    }
    address += instruction.size;
  }
  return instructions;
}

}  // namespace collect::symbols
