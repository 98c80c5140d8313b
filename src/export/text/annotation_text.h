#pragma once

#include "analysis/profile/annotation.h"
#include "export/text/text_out.h"
#include "symbols/source_files.h"

namespace collect::text {

struct AnnotationStyle {
  /// Adds the Total column.
  bool totals = false;
  /// Shortens long template arguments.
  bool brief_names = false;
  /// How many lines without samples are shown on each side of one that has some.
  std::uint32_t context = 15;
  /// Inlined lines with less of the function's own samples are left out.
  double least_percent = 1;
};

/// Prints the function's source, and then its instructions if it has any. `event` is the event's
/// name, and `whole` its tally in the whole profile.
void print_annotation(TextOut& out, const analysis::Annotation& annotation,
                      symbols::SourceFiles& files, const AnnotationStyle& style,
                      std::string_view event, analysis::Tally whole);

}  // namespace collect::text
