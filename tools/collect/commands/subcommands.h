#pragma once

#include "flags/flags.h"

// Each subcommand takes the words after its name, returns the exit status, and throws Error to
// fail.
namespace collect::tool {

int record(const Words& words);
int trace(const Words& words);
int count_events(const Words& words);
int top(const Words& words);
int report(const Words& words);
int why(const Words& words);
int sched(const Words& words);
int diff(const Words& words);
int annotate(const Words& words);
int export_recording(const Words& words);
int cache(const Words& words);
int archive(const Words& words);
int script(const Words& words);
int info(const Words& words);
int evlist(const Words& words);
int buildid_list(const Words& words);
int repair(const Words& words);
int list(const Words& words);
int doctor(const Words& words);
int show_version(const Words& words);

}  // namespace collect::tool
