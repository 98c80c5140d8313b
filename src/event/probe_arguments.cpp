#include "event/probe_arguments.h"

#include <collect/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>

#include "os/text.h"

namespace collect::event {
namespace {

/// A fetch, and the type that it has unless the user gives one. Without any, the kernel takes a
/// word.
struct Fetch {
  std::string text;
  std::string type{};
};
/// Gives the place of `$argN`, where N counts from 1.
using FindArgument = std::function<Fetch(unsigned number)>;

/// Replaces the register or variable at the core of a fetch such as "+8(+0(%rdi))".
Fetch translate_core(std::string_view typed, const FindArgument& find_argument) {
  const std::size_t start = typed.rfind('(') + 1;
  const std::size_t end = std::min(typed.find(')', start), typed.size());
  const std::string core = os::lower_case(typed.substr(start, end - start));
  Fetch fetch{std::string(typed.substr(start, end - start))};
  const auto number = core.starts_with("$arg")
                          ? os::parse_integer<unsigned>(std::string_view(core).substr(4))
                          : std::nullopt;
  if (number == 0U) throw UsageError("there is no $arg0", "arguments count from $arg1");
  if (number && find_argument) {
    fetch = find_argument(*number);
  } else if (const auto known = x86_register(core);
             known && known->name.substr(1) != core.substr(1)) {
    fetch = {known->name, known->bytes == 8 ? "" : fmt::format("x{}", 8 * known->bytes)};
  } else if (core.starts_with('%') || core.starts_with('$')) {
    fetch.text = core;
  }
  if (start == 0) return fetch;
  return {fmt::format("{}{}{}", typed.substr(0, start), fetch.text, typed.substr(end))};
}

std::string translate_argument(const Term& argument, bool returns,
                               const FindArgument& find_argument) {
  const std::string_view typed = *argument.value;
  const std::string whole = argument.name + std::string(typed);
  if (os::printable(whole) != whole || whole.find_first_of("#;") != std::string::npos) {
    throw UsageError(os::quote(typed) + " is not something that a probe can fetch");
  }
  const std::size_t colon = typed.find(':');
  const std::string_view place = typed.substr(0, colon);
  Fetch fetch = translate_core(place, find_argument);
  if (!returns && fetch.text.find("$retval") != std::string::npos) {
    throw UsageError("only a probe on a return has $retval", "use uretprobe or kretprobe");
  }
  if (colon != std::string_view::npos) fetch.type = os::lower_case(typed.substr(colon + 1));
  // The kernel reads a string at the address of a fetch from memory, and not at that fetch's value.
  const bool is_value = place.starts_with('%') || (place.starts_with('$') && fetch.text != "$comm");
  if (fetch.type.ends_with("string") && is_value) fetch.text = "+0(" + fetch.text + ")";
  std::string name = argument.name;
  if (name.empty() && (place.starts_with('%') || place.starts_with('$')))
    name = os::lower_case(place.substr(1));
  return fmt::format(" {}{}{}{}{}", name, name.empty() ? "" : "=", fetch.text,
                     fetch.type.empty() ? "" : ":", fetch.type);
}

/// Where a function's integer or pointer argument is, as the function starts.
Fetch argument_register(const os::ElfFile& file, unsigned number) {
  constexpr std::array kSystemV = {"%di", "%si", "%dx", "%cx", "%r8", "%r9"};
  constexpr std::array kGo = {"%ax", "%bx", "%cx", "%di", "%si", "%r8", "%r9", "%r10", "%r11"};
  constexpr unsigned kArmRegisters = 8;
  const bool is_go = file.has_section(".go.buildinfo");
  if (file.machine() == EM_X86_64 && number <= (is_go ? kGo.size() : kSystemV.size())) {
    return {is_go ? kGo.at(number - 1) : kSystemV.at(number - 1)};
  }
  if (file.machine() == EM_AARCH64 && number <= kArmRegisters)
    return {fmt::format("%x{}", number - 1)};
  throw UsageError(fmt::format("$arg{} is in no register that collect knows", number),
                   "give its place, as in %di or $stack1");
}

/// Empty if every site has the argument in a place that the kernel can read.
std::string why_unreadable(std::span<const UsdtSite> sites, unsigned number) {
  for (const UsdtSite& site : sites) {
    if (number > site.arguments.size())
      return fmt::format("the probe has only {}", site.arguments.size());
    const UsdtSite::Argument& argument = site.arguments[number - 1];
    if (argument.fetch.empty()) return "the kernel cannot fetch " + os::quote(argument.operand);
  }
  return {};
}

Fetch usdt_argument(std::span<const UsdtSite> sites, const UsdtSite& site, unsigned number) {
  if (const std::string reason = why_unreadable(sites, number); !reason.empty()) {
    throw UsageError(fmt::format("cannot record $arg{}: {}", number, reason));
  }
  const UsdtSite::Argument& own = site.arguments[number - 1];
  const bool is_same_size = std::ranges::all_of(
      sites, [&](const UsdtSite& other) { return other.arguments[number - 1].bytes == own.bytes; });
  // To the kernel, bit fields of any width in 64 bits are of one type.
  if (!is_same_size) return {own.fetch, fmt::format("b{}@0/64", 8 * own.bytes)};
  return {own.fetch,
          fmt::format("{}{}", sites[0].arguments[number - 1].is_signed ? 's' : 'u', 8 * own.bytes)};
}

}  // namespace

std::optional<X86Register> x86_register(std::string_view name) {
  if (!name.starts_with('%')) return std::nullopt;
  name.remove_prefix(1);
  for (const std::string whole : {"ax", "bx", "cx", "dx", "si", "di", "bp", "sp"}) {
    const std::string low = whole[1] == 'x' ? whole.substr(0, 1) + "l" : whole + "l";
    const unsigned bytes = name == "r" + whole   ? 8
                           : name == "e" + whole ? 4
                           : name == whole       ? 2
                           : name == low         ? 1
                                                 : 0;
    if (bytes != 0) return X86Register{"%" + whole, bytes};
  }
  constexpr std::string_view kSuffixes = "bwd";
  const std::size_t suffix = name.empty() ? std::string_view::npos : kSuffixes.find(name.back());
  if (suffix != std::string_view::npos) name.remove_suffix(1);
  const int number = name.starts_with('r') ? os::parse_integer<int>(name.substr(1)).value_or(0) : 0;
  if (number < 8 || number > 15) return std::nullopt;
  return X86Register{"%" + std::string(name), suffix == std::string_view::npos ? 8 : 1U << suffix};
}

std::string function_arguments(const EventSyntax& probe, const os::ElfFile* file) {
  using Kind = EventSyntax::Kind;
  const bool returns = probe.kind == Kind::uretprobe || probe.kind == Kind::kretprobe;
  // The kernel knows $argN only for its own functions.
  FindArgument find_argument;
  if (file != nullptr) {
    find_argument = [&](unsigned number) {
      if (!returns && probe.name.find('+') == std::string::npos)
        return argument_register(*file, number);
      throw UsageError(fmt::format("$arg{} is known only at the start of a function", number),
                       "fetch it with a uprobe there");
    };
  }
  std::string text;
  for (const Term& argument : probe.arguments)
    text += translate_argument(argument, returns, find_argument);
  return text;
}

UsdtArguments usdt_arguments(const EventSyntax& probe, std::span<const UsdtSite> sites) {
  UsdtArguments all;
  std::vector<Term> wanted = probe.arguments;
  std::vector<std::string> left_out;
  std::size_t count = 0;
  for (const UsdtSite& site : sites) count = std::max(count, site.arguments.size());
  for (unsigned number = 1; probe.arguments.empty() && number <= count; ++number) {
    if (const std::string reason = why_unreadable(sites, number); reason.empty()) {
      wanted.push_back({"", fmt::format("$arg{}", number)});
    } else {
      left_out.push_back(fmt::format("arg{} ({})", number, reason));
    }
  }
  if (!left_out.empty())
    all.note =
        fmt::format("{} is recorded without {}", os::quote(probe.text), os::join(left_out, ", "));
  for (const UsdtSite& site : sites) {
    std::string& text = all.by_site.emplace_back();
    for (const Term& argument : wanted) {
      text += translate_argument(
          argument, false, [&](unsigned number) { return usdt_argument(sites, site, number); });
    }
  }
  return all;
}

}  // namespace collect::event
