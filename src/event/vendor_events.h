#pragma once

#include <cstdint>
#include <string>
#include <vector>

// The names that CPU vendors give to their events, such as mem_load_retired.l3_miss, from libpfm4's
// tables for this machine's CPU. The first call loads that library. Any thread may make the calls.
namespace collect::event {

/// The fields of the attr for a vendor's event on one PMU.
struct VendorEncoding {
  std::uint32_t type = 0;
  std::uint64_t config = 0;
  std::uint64_t config1 = 0;
  std::uint64_t config2 = 0;
  bool exclude_user = false;
  bool exclude_kernel = false;
  bool exclude_hv = false;
};

struct VendorEvent {
  /// In lower case, as EVENT or EVENT.UMASK.
  std::string name;
  std::string description;
};

/// One encoding for each PMU that has the event, in the order of their types; none for a name that
/// libpfm4 does not know. `name` is in any case, and is either perf's or libpfm4's own
/// [PMU::]EVENT[:UMASK...][:ATTRIBUTE=VALUE...].
std::vector<VendorEncoding> encode_vendor_event(const std::string& name);

/// In the order of their names.
std::vector<VendorEvent> vendor_events();

/// Why there are no vendor events on this machine; empty if there are.
std::string why_no_vendor_events();

}  // namespace collect::event
