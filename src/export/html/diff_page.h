#pragma once

#include <string>

#include "analysis/profile/comparison.h"
#include "export/html/page_text.h"

namespace collect::html {

/// The page of `collect diff`: a differential flame graph, and the largest changes. The comparisons
/// must have their trees, and `keys` are those of their rows.
std::string make_diff_page(const analysis::Comparisons& comparisons, const analysis::SortKeys& keys,
                           const PageText& before, const PageText& after);

}  // namespace collect::html
