#include "event/registers.h"

#include <collect/error.h>

#include <algorithm>
#include <vector>

#include "os/text.h"

namespace collect::event {
namespace {

/// In the order of their numbers.
#if defined(__x86_64__) || defined(__i386__)
constexpr std::string_view kRegisterNames =
    "AX BX CX DX SI DI BP SP IP FLAGS CS SS DS ES FS GS R8 R9 R10 R11 R12 R13 R14 R15";
#elif defined(__aarch64__)
constexpr std::string_view kRegisterNames =
    "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 x21 x22 x23 x24 x25 "
    "x26 x27 x28 x29 lr sp pc";
#else
constexpr std::string_view kRegisterNames = "";
#endif

struct NamedRegister {
  std::string name;
  std::uint64_t bit;
};

std::vector<NamedRegister> named_registers() {
  std::vector<NamedRegister> named;
  std::uint64_t bit = 1;
  for (const std::string_view name : os::split(kRegisterNames, ' ')) {
    if (!name.empty() && (kGeneralRegisters & bit)) named.push_back({std::string(name), bit});
    bit <<= 1U;
  }
  return named;
}

}  // namespace

std::string register_names() {
  std::vector<std::string> names;
  for (const NamedRegister& each : named_registers()) names.push_back(each.name);
  return os::join(names, " ");
}

std::uint64_t parse_registers(std::string_view text) {
  if (kGeneralRegisters == 0) throw UsageError("collect knows no registers of this architecture");
  const std::vector<NamedRegister> named = named_registers();
  std::uint64_t mask = 0;
  for (const std::string_view typed : os::split_list(text)) {
    const auto found = std::ranges::find_if(named, [&](const NamedRegister& each) {
      return os::lower_case(each.name) == os::lower_case(typed);
    });
    if (found == named.end()) {
      throw UsageError("collect cannot record a register " + os::quote(typed),
                       named.empty() ? "name none, to get all" : "choose from " + register_names());
    }
    mask |= found->bit;
  }
  return mask != 0 ? mask : kGeneralRegisters;
}

}  // namespace collect::event
