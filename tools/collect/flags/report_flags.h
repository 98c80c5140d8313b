#pragma once

#include "export/text/report_style.h"
#include "ui/read_profile.h"
#include "ui/recording_header.h"

namespace collect::tool {

/// The parsed command line of report.
struct ReportRequest {
  Input input;
  ProfileFlags profile;
  text::TableStyle table;
  ViewFlags view;
  HeaderFlags header;
  /// Counts the records instead.
  bool stats = false;
};

/// Returns false if it has printed the help instead. Throws UsageError.
bool parse_report_flags(const Words& words, ReportRequest& request);

}  // namespace collect::tool
