#include "bpf/enum_values.h"

#include <cctype>

namespace collect::bpf {
namespace {

/// Calls `replacement` for each name that is all of the first half of a pair in braces, and puts in
/// the number that it returns, if any.
void replace_names(std::string& format, const auto& replacement) {
  constexpr const char* kNameLetters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789";
  for (std::size_t at = format.find('{', format.find("print fmt:")); at != std::string::npos;
       at = format.find('{', at + 1)) {
    const std::size_t begin = format.find_first_not_of(' ', at + 1);
    const std::size_t end = format.find_first_not_of(kNameLetters, begin);
    if (end == std::string::npos || end == begin || format[end] != ',' ||
        std::isdigit(static_cast<unsigned char>(format[begin])) != 0) {
      continue;
    }
    if (const std::optional<std::int64_t> value = replacement(format.substr(begin, end - begin))) {
      format.replace(begin, end - begin, std::to_string(*value));
    }
  }
}

}  // namespace

void insert_enum_values(format::TracingData& tracing) {
  EnumValues values;
  const auto pass = [&] {
    for (auto& [system, formats] : tracing.formats) {
      for (std::string& format : formats) {
        replace_names(format, [&](const std::string& name) { return values[name]; });
      }
    }
  };
  // The first pass only gathers the names. Most runs have none, and so never read the BTF.
  pass();
  if (values.empty()) return;
  look_up_in_kernel(values);
  pass();
}

}  // namespace collect::bpf
