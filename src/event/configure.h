#pragma once

#include <collect/options.h>

#include "event/event.h"

// From options to perf_event_attr, without asking the kernel anything.
namespace collect::event {

/// The PERF_REG_* bit of the register that holds a leaf function's return address, where perf's
/// readers look for one.
#if defined(__aarch64__)
inline constexpr std::uint64_t kLinkRegister = 1ULL << 30;
#else
inline constexpr std::uint64_t kLinkRegister = 0;
#endif

/// What differs between the kernels and users that collect runs under.
struct KernelSupport {
  /// PERF_FORMAT_LOST, from 6.0.
  bool lost_counts = true;
  /// Build ids in MMAP2 records, from 5.12.
  bool build_ids = true;
  /// Whether this user may sample the kernel.
  bool kernel_samples = true;
  /// PERF_SAMPLE_READ on inherited events, from 6.12.
  bool inherited_reads = true;
  /// PERF_RECORD_KSYMBOL, from 5.1.
  bool kernel_symbols = true;
  /// PERF_SAMPLE_BRANCH_HW_INDEX, from 5.7.
  bool branch_index = true;
  std::uint64_t link_register = kLinkRegister;
};

/// How a run's events are attached.
struct AttachMode {
  bool cpu_wide = false;
  bool inherit = true;
  /// The target is about to exec, and the kernel is to start the events at that moment.
  bool awaits_exec = false;
  bool paused = false;
  /// Samples go to rings that overwrite their oldest records.
  bool overwrite = false;
};

inline constexpr std::uint64_t kDefaultFrequencyHz = 4000;

/// Completes each event's attr, and inserts the dummy event for process records after the last
/// event that is recorded. Snapshot triggers must come last.
void configure(Events& events, const Sampling& sampling, const AttachMode& attachment,
               const KernelSupport& support);

/// Completes each event's attr for read(2), which then gives its value and its two times.
void configure_counting(Events& events, bool user_only, bool kernel_only,
                        const AttachMode& attachment);

/// What an event would have counted had it had a counter all the time.
std::uint64_t scaled_count(std::uint64_t value, std::uint64_t enabled_ns, std::uint64_t running_ns);

/// A software event that never fires, and that any user may open.
perf_event_attr dummy_attr();

/// A guess at how fast the events fill a busy CPU's ring.
std::uint64_t expected_bytes_per_second(const Events& events);

}  // namespace collect::event
