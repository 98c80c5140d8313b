#pragma once

#include <string>

#include "analysis/profile/findings.h"
#include "export/html/page_text.h"

namespace collect::html {

/// The whole HTML report: the files in page/, with the figures inside as JSON. The profiler must
/// have kept history, stacks and the keys comm, pid, tid and sym.
std::string make_page(const analysis::Findings& findings, PageText text);

}  // namespace collect::html
