#pragma once

#include <cstdint>
#include <string>

// The fix for each thing that a machine can deny, so that errors and `collect doctor` agree.
namespace collect::event::advice {

/// To be allowed what `kernel.perf_event_paranoid` allows at `level`.
std::string paranoid(int level);
std::string tracefs(bool mounted);
/// `letter` is U or K.
std::string probes(char letter);
std::string locked_memory();
std::string open_files(std::uint64_t needed);
std::string io_uring();
std::string realtime();
std::string no_pmu();
std::string blocked_system_call();
std::string kernel_addresses();
std::string procfs();
std::string sample_rate(std::uint64_t wanted_hz);
std::string nmi_watchdog();

}  // namespace collect::event::advice
