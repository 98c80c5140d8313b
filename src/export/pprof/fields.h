#pragma once

#include <cstdint>

// The numbers of the fields that collect writes, from pprof's profile.proto. Each namespace is one
// of its messages.
namespace collect::pprof::field {

using Tag = std::uint32_t;

namespace profile {
enum : Tag {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kStringTable = 6,
  kTimeNanos = 9,
  kDurationNanos = 10,
  kPeriodType = 11,
  kPeriod = 12,
  kComment = 13,
  kDefaultSampleType = 14,
};
}
namespace value_type {
enum : Tag { kType = 1, kUnit = 2 };
}
namespace sample {
enum : Tag { kLocationId = 1, kValue = 2, kLabel = 3 };
}
namespace label {
enum : Tag { kKey = 1, kStr = 2, kNum = 3 };
}
namespace mapping {
enum : Tag {
  kId = 1,
  kMemoryStart,
  kMemoryLimit,
  kFileOffset,
  kFilename,
  kBuildId,
  kHasFunctions,
  kHasFilenames,
  kHasLineNumbers,
  kHasInlineFrames,
};
}
namespace location {
enum : Tag { kId = 1, kMappingId = 2, kAddress = 3, kLine = 4 };
}
namespace line {
enum : Tag { kFunctionId = 1, kLine = 2 };
}
namespace function {
enum : Tag { kId = 1, kName = 2, kFilename = 4, kStartLine = 5 };
}

}  // namespace collect::pprof::field
