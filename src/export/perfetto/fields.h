#pragma once

#include <cstdint>

// The numbers of the fields that collect writes, from Perfetto's perfetto_trace.proto. Each
// namespace is one of its messages.
namespace collect::perfetto::field {

using Tag = std::uint32_t;

namespace trace {
enum : Tag { kPacket = 1 };
}
namespace packet {
enum : Tag {
  kFtraceEvents = 1,
  kProcessTree = 2,
  kClockSnapshot = 6,
  kTimestamp = 8,
  kSequenceId = 10,
  kTrackEvent = 11,
  kInternedData = 12,
  kSequenceFlags = 13,
  kSystemInfo = 45,
  kDefaults = 59,
  kTrackDescriptor = 60,
  kPerfSample = 66,
};
}
namespace system_info {
enum : Tag { kUtsname = 1 };
}
namespace utsname {
enum : Tag { kSysname = 1, kRelease = 3, kMachine = 4 };
}
namespace clock_snapshot {
enum : Tag { kClocks = 1 };
}
namespace clock {
enum : Tag { kId = 1, kTimestamp = 2 };
}
namespace process_tree {
enum : Tag { kProcesses = 1, kThreads = 2 };
}
namespace process {
enum : Tag { kPid = 1, kPpid = 2, kCmdline = 3 };
}
namespace thread {
enum : Tag { kTid = 1, kName = 2, kTgid = 3 };
}

namespace bundle {
enum : Tag { kCpu = 1, kEvent = 2, kLostEvents = 3, kCompactSched = 4 };
}
namespace compact_sched {
enum : Tag {
  kSwitchTimestamp = 1,
  kSwitchPrevState = 2,
  kSwitchNextPid = 3,
  kSwitchNextPrio = 4,
  kInternTable = 5,
  kSwitchNextCommIndex = 6,
  kWakingTimestamp = 7,
  kWakingPid = 8,
  kWakingTargetCpu = 9,
  kWakingPrio = 10,
  kWakingCommIndex = 11,
  kWakingCommonFlags = 12,
};
}
namespace ftrace_event {
enum : Tag {
  kTimestamp = 1,
  kPid = 2,
  kSchedSwitch = 4,
  kCommonFlags = 5,
  kSchedWaking = 20,
  kTaskNewtask = 235,
};
}
namespace sched_switch {
enum : Tag { kPrevComm = 1, kPrevPid, kPrevPrio, kPrevState, kNextComm, kNextPid, kNextPrio };
}
namespace sched_waking {
enum : Tag { kComm = 1, kPid = 2, kPrio = 3, kTargetCpu = 5 };
}
namespace task_newtask {
enum : Tag { kPid = 1, kComm = 2, kCloneFlags = 3 };
}

namespace track_descriptor {
enum : Tag { kUuid = 1, kName = 2, kThread = 4, kParentUuid = 5 };
}
namespace thread_descriptor {
enum : Tag { kPid = 1, kTid = 2 };
}
namespace track_event {
enum : Tag {
  kCategoryIids = 3,
  kDebugAnnotations = 4,
  kType = 9,
  kNameIid = 10,
  kTrackUuid = 11,
};
}
namespace annotation {
enum : Tag {
  kNameIid = 1,
  kUint = 3,
  kInt = 4,
  kString = 6,
  kPointer = 7,
  kArrayValues = 12,
  kStringIid = 17,
};
}

namespace interned_data {
enum : Tag {
  kEventCategories = 1,
  kEventNames = 2,
  kAnnotationNames = 3,
  kFunctionNames = 5,
  kFrames = 6,
  kCallstacks = 7,
  kBuildIds = 16,
  kMappingPaths = 17,
  kMappings = 19,
  kAnnotationStrings = 29,
};
}
namespace interned_string {
enum : Tag { kIid = 1, kText = 2 };
}
namespace frame {
enum : Tag { kIid = 1, kFunctionNameId = 2, kMappingId = 3, kRelPc = 4 };
}
namespace callstack {
enum : Tag { kIid = 1, kFrameIds = 2 };
}
namespace mapping {
enum : Tag { kIid = 1, kBuildId = 2, kPathStringIds = 7 };
}
namespace packet_defaults {
enum : Tag { kPerfSampleDefaults = 12 };
}
namespace perf_sample_defaults {
enum : Tag { kTimebase = 1 };
}
namespace timebase {
enum : Tag { kName = 10 };
}
namespace perf_sample {
enum : Tag { kCpu = 1, kPid, kTid, kCallstackIid, kCpuMode, kTimebaseCount };
}

}  // namespace collect::perfetto::field
