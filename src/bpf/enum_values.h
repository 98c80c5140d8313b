#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "format/metadata.h"

namespace collect::bpf {

using EnumValues = std::map<std::string, std::optional<std::int64_t>, std::less<>>;

/// Some print formats give a flag as `{ I_SYNC, "I_SYNC" }`, without its value, which only the
/// kernel knows. This puts in the values from the kernel's BTF, so that any reader can name them.
void insert_enum_values(format::TracingData& tracing);

/// Sets the value of each name that the running kernel's BTF has, with one meaning.
void look_up_in_kernel(EnumValues& values);

}  // namespace collect::bpf
