#pragma once

#include "format/features.h"

// From what any perf.data says about itself to Metadata. Nothing in the bytes is trusted.
namespace collect::format {

/// An attr of any release's size. Fields that ours lacks are dropped.
perf_event_attr decode_attr(Bytes bytes);

/// Whether `decode_feature` has a use for this one.
bool is_known_feature(std::uint64_t feature);
/// Whether its body goes into `StoredHeader::features`: the machine's topology and other small
/// ones.
bool is_kept_feature(std::uint64_t feature);
/// Returns false if the body is damaged.
bool decode_feature(Feature feature, Bytes body, Metadata& metadata);

/// Whether the record describes the recording, rather than something that happened in it.
bool is_metadata_record(std::uint32_t type);
/// Returns false if it is damaged.
bool decode_metadata_record(Bytes record, Metadata& metadata);

/// For a file of ours that has lost its tail: reads what is left of the stream's preamble once the
/// file header has been written over its start. False if that is not what `bytes` are.
bool salvage_preamble(Bytes bytes, Metadata& metadata);

}  // namespace collect::format
