#include "tasks/describe_kernel.h"

#include <fmt/core.h>
#include <linux/bpf.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "os/elf_file.h"
#include "os/files.h"
#include "os/text.h"

namespace collect::tasks {
namespace {

std::uint64_t hex(std::string_view text) {
  return os::parse_integer<std::uint64_t>(text, 16).value_or(0);
}

/// Calls `visit(address, name)` for each kernel symbol until it returns true. The whole list takes
/// the kernel tens of milliseconds to print.
void scan_kallsyms(auto&& visit) {
  std::ifstream symbols("/proc/kallsyms");
  for (std::string text; std::getline(symbols, text);) {
    std::string_view line = text;
    const std::uint64_t address = hex(os::take_word(line));
    os::take_word(line);
    if (visit(address, os::take_word(line))) return;
  }
}

/// The size of the kernel's code, where /proc/iomem shows it; that spares the search for its end.
std::uint64_t code_bytes() {
  const std::string regions = os::read_file("/proc/iomem").value_or("");
  for (std::string_view line : os::split(regions, '\n')) {
    if (!line.ends_with(": Kernel code")) continue;
    const auto ends = os::split(os::take_word(line), '-');
    return hex(ends.back()) == 0 ? 0 : hex(ends.back()) + 1 - hex(ends.front());
  }
  return 0;
}

format::Mmap kernel_map(std::uint64_t start, std::uint64_t length, std::string name) {
  return {.pid = Pid{-1},
          .start = start,
          .length = length,
          .protection = PROT_READ | PROT_EXEC,
          .path = std::move(name),
          .kernel = true};
}

void describe_modules(format::SynthesizedRecords& out) {
  const std::string modules = os::read_file("/proc/modules").value_or("");
  for (const std::string_view line : os::split(modules, '\n')) {
    const auto fields = os::split(line, ' ');
    if (fields.size() < 6) continue;
    format::Mmap mmap =
        kernel_map(os::parse_number(fields[5]).value_or(0), os::parse_number(fields[1]).value_or(0),
                   fmt::format("[{}]", fields[0]));
    mmap.build_id = os::build_id_in_notes(
        os::read_file(fmt::format("/sys/module/{}/notes/.note.gnu.build-id", fields[0]))
            .value_or(""));
    if (mmap.start != 0) out.add(mmap);
  }
}

long bpf(int command, bpf_attr& attr) { return ::syscall(SYS_bpf, command, &attr, sizeof attr); }

bool read_program_info(int fd, bpf_prog_info& info) {
  bpf_attr attr{};
  attr.info.bpf_fd = static_cast<std::uint32_t>(fd);
  attr.info.info_len = sizeof info;
  attr.info.info = reinterpret_cast<std::uintptr_t>(&info);
  return bpf(BPF_OBJ_GET_INFO_BY_FD, attr) == 0;
}

/// Returns whether the names are certain: the kernel gives only the first function's, cut short.
bool add_program(int fd, std::map<std::uint64_t, format::KernelSymbol>& symbols) {
  bpf_prog_info info{};
  if (!read_program_info(fd, info)) return true;
  std::vector<std::uint64_t> addresses(info.nr_jited_ksyms);
  std::vector<std::uint32_t> lengths(info.nr_jited_ksyms);
  bpf_prog_info code{};
  code.nr_jited_ksyms = code.nr_jited_func_lens = info.nr_jited_ksyms;
  code.jited_ksyms = reinterpret_cast<std::uintptr_t>(addresses.data());
  code.jited_func_lens = reinterpret_cast<std::uintptr_t>(lengths.data());
  if (!read_program_info(fd, code)) return true;

  std::string name = "bpf_prog_";
  for (const unsigned byte : info.tag) name += fmt::format("{:02x}", byte);
  const std::string_view own_name = static_cast<const char*>(info.name);
  if (!own_name.empty()) name += fmt::format("_{}", own_name);
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    if (addresses[i] == 0) continue;
    symbols[addresses[i]] = {addresses[i], lengths[i], PERF_RECORD_KSYMBOL_TYPE_BPF, false, name};
  }
  return addresses.size() < 2 && own_name.size() < BPF_OBJ_NAME_LEN - 1;
}

}  // namespace

std::string kernel_build_id() {
  return os::build_id_in_notes(os::read_file("/sys/kernel/notes").value_or(""));
}

bool describe_kernel(format::SynthesizedRecords& out) {
  std::uint64_t start = 0;
  std::uint64_t length = code_bytes();
  std::string anchor;
  scan_kallsyms([&](std::uint64_t address, std::string_view name) {
    if (name == "_text" || (name == "_stext" && anchor.empty())) {
      start = address;
      anchor = name;
    }
    if (name == "_etext") length = address - start;
    return !anchor.empty() && (start == 0 || (length != 0 && address > start));
  });
  if (start == 0 || length == 0) return false;
  format::Mmap kernel = kernel_map(start, length, "[kernel.kallsyms]" + anchor);
  kernel.offset = start;
  kernel.build_id = kernel_build_id();
  out.add(kernel);
  describe_modules(out);
  return true;
}

void describe_bpf_programs(format::SynthesizedRecords& out) {
  std::map<std::uint64_t, format::KernelSymbol> symbols;
  bool names_certain = true;
  for (bpf_attr next{}; bpf(BPF_PROG_GET_NEXT_ID, next) == 0;) {
    bpf_attr by_id{};
    by_id.prog_id = next.next_id;
    next = by_id;
    const os::Fd program(static_cast<int>(bpf(BPF_PROG_GET_FD_BY_ID, by_id)));
    if (program && !add_program(program.get(), symbols)) names_certain = false;
  }
  if (!names_certain) {
    scan_kallsyms([&](std::uint64_t address, std::string_view name) {
      if (const auto found = symbols.find(address); found != symbols.end())
        found->second.name = name;
      return false;
    });
  }
  for (const auto& [address, symbol] : symbols) out.add(symbol);
}

}  // namespace collect::tasks
