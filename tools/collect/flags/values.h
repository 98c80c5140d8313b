#pragma once

#include <collect/options.h>

#include <string>

// One parser for each kind of option value, shared by every subcommand. Each ignores letter case
// and surrounding spaces, and throws UsageError for text that is not of its kind.
namespace collect::tool {

std::int64_t parse_integer(const std::string& text, std::int64_t least, std::int64_t most);
/// A number of bytes above 0, such as 4096, 64K or 1.5G.
std::uint64_t parse_size(const std::string& text);
/// Above 0, such as 1.5, 200ms, 10s, 5m, 2h or 1d. A bare number is seconds.
std::chrono::milliseconds parse_duration(const std::string& text);
/// For the options where perf takes milliseconds: a whole number of them, at least `least`, or a
/// time with a unit.
std::chrono::milliseconds parse_milliseconds(const std::string& text, std::int64_t least = 1);
/// Above 0, such as 50us. As for perf's thresholds, a bare number is milliseconds.
std::chrono::nanoseconds parse_wait_time(const std::string& text);
/// From 0 to 100, such as 2.5 or 2.5%.
double parse_percent(const std::string& text);
/// A number of pages, or a size with a unit.
std::uint64_t parse_ring_size(const std::string& text);
std::set<Cpu> parse_cpus(const std::string& text);
/// A list of process or thread ids.
std::vector<int> parse_ids(const std::string& text, int least = 1);
/// A list of names, whose letter case counts. An item "file://PATH" stands for that file's lines.
/// A comma between brackets, as in "pair<int, int>", is part of its name.
std::vector<std::string> parse_names(const std::string& text);
unsigned parse_user(const std::string& text);
int parse_clock(const std::string& text);
/// "auto", "bpf" or "perf".
Capture parse_capture(const std::string& text);
/// "fp[,FRAMES]", "dwarf[,BYTES]" or "lbr".
CallGraph parse_call_graph(const std::string& text);
/// Sets the limit that `text` gives, which is a size or a time. "signal" sets none.
void parse_rotation(const std::string& text, Rotation& rotation);

}  // namespace collect::tool
