#include "format/features.h"

#include <algorithm>
#include <array>
#include <bit>

#include "format/compression.h"
#include "format/process_records.h"

namespace collect::format {
namespace {

constexpr std::size_t kStringUnit = 64;

void encode_string(Encoder& out, std::string_view text) {
  out.u32(round_up(text.size() + 1, kStringUnit)).text(text, kStringUnit);
}

void encode_blob(Encoder& out, std::string_view text) {
  out.u64(text.size()).bytes(bytes_of(text));
}

void encode_tracing_data(Encoder out, const TracingData& tracing) {
  out.u8(0x17).u8(0x08).u8(0x44).bytes(bytes_of("tracing")).text("0.6", 1);
  out.u8(std::endian::native == std::endian::big).u8(tracing.long_bytes).u32(tracing.page_size);
  encode_blob(out.text("header_page", 1), tracing.header_page);
  encode_blob(out.text("header_event", 1), tracing.header_event);

  const auto encode_formats = [&](const std::vector<std::string>& formats) {
    out.u32(formats.size());
    for (const std::string& format : formats) encode_blob(out, format);
  };
  auto systems = tracing.formats;
  encode_formats(systems["ftrace"]);
  systems.erase("ftrace");
  out.u32(systems.size());
  for (const auto& [system, formats] : systems) {
    out.text(system, 1);
    encode_formats(formats);
  }
  out.u32(0);  // No kallsyms.
  out.u32(tracing.printk_formats.size()).bytes(bytes_of(tracing.printk_formats));
  encode_blob(out, "");  // No saved command lines.
}

void encode_build_ids(Buffer& body, const BuildIds& build_ids) {
  for (const auto& entry : build_ids) {
    const std::string_view id = std::string_view(entry.second.bytes).substr(0, kMaxBuildIdBytes);
    const unsigned mode = entry.second.kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    append_record(body, 0, kMiscHasBuildIdSize | mode, [&](Encoder& out) {
      out.u32(-1).bytes(bytes_of(id)).zeros(kMaxBuildIdBytes - id.size());
      out.u8(id.size()).zeros(3).text(entry.first, kStringUnit);
    });
  }
}

void encode_events(Encoder out, const std::vector<EventDescription>& events) {
  const std::uint32_t attr_bytes = stored_attr_bytes(events);
  out.u32(events.size()).u32(attr_bytes);
  for (const EventDescription& event : events) {
    encode_attr(out, event.attr, attr_bytes);
    encode_string(out.u32(event.ids.size()), event.name);
    for (const auto& [id, cpu] : event.ids) out.u64(id);
  }
}

void encode_groups(Encoder out, const std::vector<GroupDescription>& groups) {
  out.u32(groups.size());
  for (const GroupDescription& group : groups) {
    encode_string(out, group.name.empty() ? "{anon_group}" : group.name);
    out.u32(group.leader).u32(group.size);
  }
}

void encode_host(std::map<Feature, Buffer>& bodies, const Metadata& metadata) {
  const auto text = [&](Feature feature, const std::string& value) {
    if (value.empty()) return;
    Encoder out(bodies[feature]);
    encode_string(out, value);
  };
  text(Feature::host_name, metadata.host_name);
  text(Feature::kernel_release, metadata.kernel_release);
  text(Feature::version, metadata.writer_version);
  text(Feature::architecture, metadata.architecture);
  text(Feature::cpu_model, metadata.cpu_model);
  text(Feature::cpu_id, metadata.cpu_id);
  Encoder(bodies[Feature::cpu_count]).u32(metadata.cpus_available).u32(metadata.cpus_online);
  Encoder(bodies[Feature::total_memory]).u64(metadata.memory_kib);

  Encoder words(bodies[Feature::command_line]);
  words.u32(metadata.command_line.size());
  for (const std::string& word : metadata.command_line) encode_string(words, word);

  if (metadata.pmu_types.empty()) return;
  Encoder pmus(bodies[Feature::pmu_types]);
  pmus.u32(metadata.pmu_types.size());
  for (const auto& [name, type] : metadata.pmu_types) encode_string(pmus.u32(type), name);
}

}  // namespace

std::uint32_t stored_attr_bytes(const std::vector<EventDescription>& events) {
  constexpr std::array<std::uint32_t, 8> kReleasedSizes = {64, 72, 80, 96, 104, 112, 120, 128};
  std::uint32_t used = 0;
  for (const EventDescription& event : events) {
    const Bytes attr = std::as_bytes(std::span(&event.attr, 1));
    for (std::uint32_t at = used; at < attr.size() && at < kLargestStoredAttrBytes; ++at) {
      if (attr[at] != std::byte{0}) used = at + 1;
    }
  }
  return *std::ranges::lower_bound(kReleasedSizes, used);
}

void encode_attr(Encoder& out, const perf_event_attr& attr, std::uint32_t bytes) {
  perf_event_attr stored = attr;
  stored.size = bytes;
  const std::size_t known = std::min<std::size_t>(sizeof stored, bytes);
  out.bytes(std::as_bytes(std::span(&stored, 1)).first(known)).zeros(bytes - known);
}

std::map<Feature, Buffer> encode_features(const Metadata& metadata, const BuildIds& build_ids) {
  std::map<Feature, Buffer> bodies;
  const auto body = [&](Feature feature) { return Encoder(bodies[feature]); };
  encode_host(bodies, metadata);
  encode_events(body(Feature::events), metadata.events);
  if (!metadata.groups.empty()) encode_groups(body(Feature::groups), metadata.groups);
  if (metadata.tracing) encode_tracing_data(body(Feature::tracing_data), *metadata.tracing);
  if (!build_ids.empty()) encode_build_ids(bodies[Feature::build_id], build_ids);
  for (const EventDescription& event : metadata.events) {
    const bool calls_only = (event.attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0;
    if (event.attr.branch_sample_type != 0 && !calls_only) body(Feature::branch_stack);
  }
  if (const auto& times = metadata.sample_times)
    body(Feature::sample_time).u64(times->first).u64(times->second);
  if (const auto& clock = metadata.clock) {
    body(Feature::clock_resolution).u64(clock->resolution_ns);
    body(Feature::clock_reference)
        .u32(1)
        .u32(clock->clock)
        .u64(clock->wall_ns)
        .u64(clock->clock_ns);
  }
  if (metadata.compression_level != 0) {
    // Version 0, zstd, the level, an unknown ratio, and the most that one record expands to.
    body(Feature::compressed).u32(0).u32(1).u32(metadata.compression_level).u32(0);
    body(Feature::compressed).u32(Compressor::kMaxInputBytes);
  }
  return bodies;
}

}  // namespace collect::format
