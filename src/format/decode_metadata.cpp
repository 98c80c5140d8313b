#include "format/decode_metadata.h"

#include <algorithm>
#include <array>

#include "format/decoder.h"
#include "format/process_records.h"

namespace collect::format {
namespace {

std::string take_string(Decoder& in) { return in.text(in.u32()); }
std::string take_blob(Decoder& in) { return in.text(in.u64()); }

/// Reads a count, and calls `take` that often, or until the bytes run out.
void repeat(Decoder& in, auto&& take) {
  for (std::uint32_t count = in.u32(); count > 0 && !in.overrun(); --count) take();
}

void add_ids(Bytes ids, EventDescription& event) {
  for (Decoder in(ids); in.rest().size() >= 8;) event.ids.emplace(in.u64(), Cpu::any);
}

bool decode_tracing_data(Decoder& in, Metadata& metadata) {
  if (in.text(10) != "\x17\x08\x44tracing") return false;
  TracingData tracing;
  in.text();                // The version.
  in.take<std::uint8_t>();  // The byte order, which is the file's.
  tracing.long_bytes = in.take<std::uint8_t>();
  tracing.page_size = in.u32();
  for (std::string* header : {&tracing.header_page, &tracing.header_event}) {
    in.text();
    *header = take_blob(in);
  }
  const auto take_formats = [&](const std::string& system) {
    repeat(in, [&] { tracing.formats[system].push_back(take_blob(in)); });
  };
  take_formats("ftrace");
  repeat(in, [&] { take_formats(in.text()); });
  in.bytes(in.u32());  // kallsyms.
  tracing.printk_formats = take_string(in);
  if (!in.overrun()) metadata.tracing = std::move(tracing);
  return true;
}

void decode_events(Decoder& in, Metadata& metadata) {
  const bool declares = metadata.events.empty();
  const std::uint32_t count = in.u32();
  const std::uint32_t attr_bytes = in.u32();
  for (std::size_t i = 0; i < count && attr_bytes >= PERF_ATTR_SIZE_VER0; ++i) {
    const Bytes attr = in.bytes(attr_bytes);
    const std::uint32_t id_count = in.u32();
    std::string name = take_string(in);
    const Bytes ids = in.bytes(id_count, 8);
    if (in.overrun()) return;
    if (declares)
      add_ids(ids, metadata.events.emplace_back(EventDescription{"", decode_attr(attr)}));
    if (i < metadata.events.size()) metadata.events[i].name = std::move(name);
  }
}

void decode_build_ids(Bytes body, Metadata& metadata) {
  for_each_record(body, [&](Bytes entry) {
    const unsigned misc = header_of(entry).misc;
    Decoder in(entry.subspan(kHeaderBytes));
    in.u32();  // The pid.
    const auto id = in.take<std::array<char, kMaxBuildIdBytes>>();
    const std::size_t size = in.take<std::array<std::uint8_t, 4>>()[0];
    metadata.build_ids[in.text()] = {
        {id.data(), misc & kMiscHasBuildIdSize ? std::min(size, id.size()) : id.size()},
        (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL};
  });
}

EventDescription* event_with(std::uint64_t id, Metadata& metadata) {
  for (EventDescription& event : metadata.events) {
    if (event.ids.contains(id)) return &event;
  }
  return nullptr;
}

}  // namespace

perf_event_attr decode_attr(Bytes bytes) {
  perf_event_attr attr{};
  std::copy_n(bytes.begin(), std::min(bytes.size(), sizeof attr),
              reinterpret_cast<std::byte*>(&attr));
  return attr;
}

bool is_known_feature(std::uint64_t feature) {
  return (feature >= 1 && feature <= 12) || feature == 16 || feature == 17 || feature == 23 ||
         feature == 24 || feature == 27 || feature == 29;
}

bool is_kept_feature(std::uint64_t feature) {
  return feature == 13 || feature == 14 || feature == 16 || (feature >= 20 && feature <= 24) ||
         feature == 27 || feature == 28 || feature == 30 || feature == 31;
}

bool decode_feature(Feature feature, Bytes body, Metadata& metadata) {
  Decoder in(body);
  switch (feature) {
    case Feature::tracing_data: return decode_tracing_data(in, metadata) && !in.overrun();
    case Feature::build_id: decode_build_ids(body, metadata); break;
    case Feature::host_name: metadata.host_name = take_string(in); break;
    case Feature::kernel_release: metadata.kernel_release = take_string(in); break;
    case Feature::version: metadata.writer_version = take_string(in); break;
    case Feature::architecture: metadata.architecture = take_string(in); break;
    case Feature::cpu_model: metadata.cpu_model = take_string(in); break;
    case Feature::cpu_id: metadata.cpu_id = take_string(in); break;
    case Feature::total_memory: metadata.memory_kib = in.u64(); break;
    case Feature::events: decode_events(in, metadata); break;
    case Feature::directory: metadata.in_directory = true; break;
    case Feature::cpu_count:
      metadata.cpus_available = in.u32();
      metadata.cpus_online = in.u32();
      break;
    case Feature::command_line:
      repeat(in, [&] { metadata.command_line.push_back(take_string(in)); });
      break;
    case Feature::pmu_types:
      repeat(in, [&] {
        const std::uint32_t type = in.u32();
        metadata.pmu_types[take_string(in)] = type;
      });
      break;
    case Feature::groups:
      repeat(in, [&] { metadata.groups.push_back({take_string(in), in.u32(), in.u32()}); });
      break;
    case Feature::compressed:
      in.u64();  // The version and the method.
      metadata.compression_level = std::max(in.take<int>(), 1);
      break;
    case Feature::clock_reference:
      in.u32();  // The version.
      metadata.clock = {in.take<int>(), 1, in.u64(), in.u64()};
      break;
    // The resolution comes before the reference, and alone it says nothing of the wall clock.
    case Feature::clock_resolution:
    case Feature::sample_time:
    case Feature::branch_stack: break;
  }
  // Old releases of perf left some features empty.
  return !in.overrun() || body.empty();
}

bool is_metadata_record(std::uint32_t type) {
  return type == kHeaderAttr || type == kHeaderFeature || type == kEventUpdate || type == kIdIndex;
}

bool decode_metadata_record(Bytes record, Metadata& metadata) {
  Decoder in(record.subspan(kHeaderBytes));
  const std::uint32_t type = header_of(record).type;
  if (type == kHeaderAttr) {
    const std::uint32_t size = decode_attr(in.rest()).size;
    const Bytes attr = in.bytes(size == 0 ? PERF_ATTR_SIZE_VER0 : size);
    if (attr.size() < PERF_ATTR_SIZE_VER0) return false;
    add_ids(in.rest(), metadata.events.emplace_back(EventDescription{"", decode_attr(attr)}));
  } else if (type == kHeaderFeature) {
    const std::uint64_t feature = in.u64();
    if (is_known_feature(feature) || is_kept_feature(feature)) {
      const Bytes kept = is_kept_feature(feature) ? in.rest() : Bytes{};
      metadata.stored.features[static_cast<unsigned>(feature)].assign(kept.begin(), kept.end());
    }
    return !is_known_feature(feature) ||
           decode_feature(static_cast<Feature>(feature), in.rest(), metadata);
  } else if (type == kEventUpdate) {
    const bool renames = in.u64() == kUpdateName;
    if (EventDescription* event = event_with(in.u64(), metadata); event != nullptr && renames) {
      event->name = in.text();
    }
  } else {
    EventDescription* event = nullptr;
    for (Decoder entries(in.bytes(in.u64(), 32)); !entries.rest().empty();) {
      const auto [id, ring, cpu, thread] = entries.take<std::array<std::uint64_t, 4>>();
      if (event == nullptr || !event->ids.contains(id)) event = event_with(id, metadata);
      if (event != nullptr) event->ids[id] = static_cast<Cpu>(cpu);
    }
  }
  return !in.overrun();
}

bool salvage_preamble(Bytes bytes, Metadata& metadata) {
  // The first attr is partly gone, but the feature that describes the events has them all.
  for (; bytes.size() >= 2 * kHeaderBytes && header_of(bytes).type != kHeaderFeature;)
    bytes = bytes.subspan(8);
  for (Decoder in(bytes); in.rest().size() >= kHeaderBytes;) {
    const perf_event_header header = header_of(in.rest());
    const Bytes record = in.bytes(header.size);
    if (record.size() < kHeaderBytes) return false;
    Decoder body(record.subspan(kHeaderBytes));
    if (header.type == kHeaderTracingData) {
      decode_feature(Feature::tracing_data, in.bytes(body.u32()), metadata);
    } else if (header.type == kHeaderFeature) {
      decode_metadata_record(record, metadata);
    }
  }
  return !metadata.events.empty();
}

}  // namespace collect::format
