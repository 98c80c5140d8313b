#pragma once

#include <set>
#include <string>
#include <string_view>

namespace collect::analysis {

/// The names among `known` that a person means by `typed`. If none is exactly that, the name's
/// scopes, its template arguments, a compiler's suffix and then its case do not count.
std::set<std::string_view> functions_named(std::string_view typed,
                                           const std::set<std::string_view>& known);

/// What to try when `functions_named` has found nothing.
std::string suggest_function(std::string_view typed, const std::set<std::string_view>& known);

/// Without what compilers add to the copies that they make of a function, such as ".isra.0".
std::string_view without_clone_suffix(std::string_view name);

}  // namespace collect::analysis
