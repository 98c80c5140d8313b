#pragma once

#include <string>
#include <vector>

#include "format/metadata.h"

// What `-e` means to a command that reads a recording. A result says for each event whether it is
// chosen.
namespace collect::decode {

/// Whether it was made by `record --off-cpu`.
bool is_recording_of_waits(const format::Metadata& metadata);

/// Each of `lists` is a name, a pattern with `*`, or several with commas between them. No list
/// chooses all events. Throws UsageError for a name that no event has.
std::vector<bool> named_events(const format::Metadata& metadata,
                               const std::vector<std::string>& lists);

/// The same for a profile. Without a list, it leaves out the events that `record --off-cpu` adds,
/// since counting their samples would say nothing.
std::vector<bool> profiled_events(const format::Metadata& metadata,
                                  const std::vector<std::string>& lists);

}  // namespace collect::decode
