#pragma once

#include "format/metadata.h"

namespace collect::format {

enum class Feature : unsigned {
  tracing_data = 1,
  build_id = 2,
  host_name = 3,
  kernel_release = 4,
  version = 5,
  architecture = 6,
  cpu_count = 7,
  cpu_model = 8,
  cpu_id = 9,
  total_memory = 10,
  command_line = 11,
  events = 12,
  branch_stack = 15,
  pmu_types = 16,
  groups = 17,
  sample_time = 21,
  clock_resolution = 23,
  directory = 24,
  compressed = 27,
  clock_reference = 29,
};

/// In a build id entry: the id's length is given.
inline constexpr unsigned kMiscHasBuildIdSize = 1U << 15;
/// The kind of EVENT_UPDATE record that holds a name.
inline constexpr std::uint64_t kUpdateName = 2;

/// The most of an attr that is stored. perf 6.1 knows no more, so later fields are left out.
inline constexpr std::uint32_t kLargestStoredAttrBytes = 128;
/// The smallest PERF_ATTR_SIZE_VERn that holds every event's attr. perf refuses a file whose attrs
/// are longer than its own struct, even if the excess is all zeros.
std::uint32_t stored_attr_bytes(const std::vector<EventDescription>& events);
void encode_attr(Encoder& out, const perf_event_attr& attr, std::uint32_t bytes);

/// The body of each feature section that there is something to say in.
std::map<Feature, Buffer> encode_features(const Metadata& metadata, const BuildIds& build_ids);

}  // namespace collect::format
