#include "format/container.h"

#include <algorithm>
#include <array>

#include "format/features.h"
#include "format/record.h"

namespace collect::format {
namespace {

constexpr std::uint64_t kSectionBytes = 16;

void append_feature_record(Buffer& stream, Feature feature, Bytes body, std::size_t extra_zeros) {
  const std::size_t padded = round_up(body.size(), 8) + extra_zeros;
  // What is too long for a record is only in the finished file.
  if (kHeaderBytes + 8 + padded > kMaxRecordBytes) return;
  append_record(stream, kHeaderFeature, 0,
                [&](Encoder& out) { out.u64(feature).bytes(body).zeros(padded - body.size()); });
}

}  // namespace

Buffer encode_stream_preamble(const Metadata& metadata) {
  Buffer stream;
  Encoder(stream).u64(kMagic).u64(kStreamHeaderBytes);
  for (const EventDescription& event : metadata.events) {
    append_record(stream, kHeaderAttr, 0, [&](Encoder& out) {
      // Until 2023 perf looked for these ids at the end of its own struct, whatever the attr's
      // size. So a shorter attr would break perf 5.13 to 6.2 here, and suit at most one older
      // release.
      encode_attr(out, event.attr, kLargestStoredAttrBytes);
      for (const auto& [id, cpu] : event.ids) out.u64(id);
    });
  }

  const auto features = encode_features(metadata, {});
  for (const auto& [feature, body] : features) {
    if (feature == Feature::tracing_data || feature == Feature::branch_stack) continue;
    // The tracing data's record has 12 bytes. Four more here keep all later records aligned.
    const bool realigns = metadata.tracing && feature == Feature::total_memory;
    append_feature_record(stream, feature, body, realigns ? 4 : 0);
  }
  if (metadata.tracing) {
    const Buffer& body = features.at(Feature::tracing_data);
    const std::size_t padded = round_up(body.size(), 8);
    append_record(stream, kHeaderTracingData, 0, [&](Encoder& out) { out.u32(padded); });
    Encoder(stream).bytes(body).zeros(padded - body.size());
  }

  // The names again, since the feature that has them may have been too long.
  for (const EventDescription& event : metadata.events) {
    append_record(stream, kEventUpdate, 0, [&](Encoder& out) {
      out.u64(kUpdateName).u64(event.ids.begin()->first).text(event.name, 8);
    });
  }
  return stream;
}

Buffer encode_id_index(const Metadata& metadata) {
  constexpr std::size_t kMostPerRecord = 2047;
  std::vector<std::pair<std::uint64_t, Cpu>> ids;
  for (const auto& event : metadata.events)
    ids.insert(ids.end(), event.ids.begin(), event.ids.end());
  Buffer records;
  for (std::size_t first = 0; first < ids.size(); first += kMostPerRecord) {
    const auto part = std::span(ids).subspan(first, std::min(kMostPerRecord, ids.size() - first));
    append_record(records, kIdIndex, 0, [&](Encoder& out) {
      out.u64(part.size());
      for (const auto& [id, cpu] : part) {
        out.u64(id).u64(std::max(number(cpu), 0)).u64(number(cpu)).u64(-1);
      }
    });
  }
  return records;
}

FileEnds encode_file_ends(const Metadata& metadata, const BuildIds& build_ids,
                          std::uint64_t data_start, std::uint64_t data_end) {
  const std::uint32_t attr_bytes = stored_attr_bytes(metadata.events);
  const auto features = encode_features(metadata, build_ids);

  // The feature table must come first, and the last feature must end the file.
  Buffer ids;
  Buffer attrs;
  const std::uint64_t ids_start = data_end + features.size() * kSectionBytes;
  for (const EventDescription& event : metadata.events) {
    Encoder entry(attrs);
    encode_attr(entry, event.attr, attr_bytes);
    entry.u64(ids_start + ids.size()).u64(8 * event.ids.size());
    for (const auto& [id, cpu] : event.ids) Encoder(ids).u64(id);
  }
  const std::uint64_t attrs_start = ids_start + ids.size();

  FileEnds ends;
  Encoder tail(ends.tail);
  std::array<std::uint64_t, 4> present{};
  std::uint64_t next_body = attrs_start + attrs.size();
  for (const auto& [feature, body] : features) {
    present[0] |= 1ULL << static_cast<unsigned>(feature);
    tail.u64(next_body).u64(body.size());
    next_body += body.size();
  }
  tail.bytes(ids).bytes(attrs);
  for (const auto& [feature, body] : features) tail.bytes(body);

  Encoder header(ends.header);
  header.u64(kMagic).u64(kFileHeaderBytes).u64(attr_bytes + kSectionBytes);
  header.u64(attrs_start).u64(attrs.size()).u64(data_start).u64(data_end - data_start);
  header.zeros(kSectionBytes).raw(present);
  return ends;
}

}  // namespace collect::format
