#include "export/perfetto/stack_samples.h"

#include <algorithm>

#include "os/text.h"

namespace collect::perfetto {

void StackSamples::add(const decode::SampleView& view, Cpu cpu) {
  constexpr std::uint32_t kKernelMode = 1;
  constexpr std::uint32_t kUserMode = 2;
  const format::Stamp& stamp = view.sample.stamp;
  if (counts_.empty()) {
    sequence_.add_packet(stamp.time, [this](Message& packet) {
      Message defaults(packet, field::packet::kDefaults);
      Message of_samples(defaults, field::packet_defaults::kPerfSampleDefaults);
      Message timebase(of_samples, field::perf_sample_defaults::kTimebase);
      timebase.add_string(field::timebase::kName, os::printable(event_name_));
    });
  }
  const std::uint64_t callstack = callstack_of(symbolizer_.stack(view));
  sequence_.add_packet(stamp.time, [&](Message& packet) {
    namespace its = field::perf_sample;
    Message sample(packet, field::packet::kPerfSample);
    // A task at the very end of its exit has no number any more.
    const bool has_task = number(stamp.pid) > 0 && number(stamp.tid) > 0;
    sample.add_int32(its::kCpu, std::max(0, number(cpu)));
    sample.add_int32(its::kPid, has_task ? number(stamp.pid) : 0);
    sample.add_int32(its::kTid, has_task ? number(stamp.tid) : 0);
    sample.add_uint64(its::kCallstackIid, callstack);
    sample.add_uint32(its::kCpuMode, view.sample.in_kernel ? kKernelMode : kUserMode);
    sample.add_uint64(its::kTimebaseCount, counts_[cpu] += view.sample.period);
  });
  file_.count_events(1);
}

std::uint64_t StackSamples::callstack_of(std::span<const symbols::Frame> frames) {
  words_.clear();
  for (const symbols::Frame& frame : frames)
    words_.push_back(static_cast<std::uint32_t>(frame_of(frame.function)));
  // Perfetto has the outermost frame first.
  std::ranges::reverse(words_);
  const std::size_t known = stacks_.size();
  const std::uint64_t iid = stacks_.intern(words_) + 1;
  if (iid <= known) return iid;
  Message data = sequence_.interned_data();
  Message callstack(data, field::interned_data::kCallstacks);
  callstack.add_uint64(field::callstack::kIid, iid);
  for (const std::uint32_t frame : words_) callstack.add_uint64(field::callstack::kFrameIds, frame);
  return iid;
}

std::uint64_t StackSamples::frame_of(symbols::FunctionId id) {
  const auto index = static_cast<std::size_t>(id);
  if (index >= has_frame_.size()) has_frame_.resize(symbolizer_.function_count());
  if (has_frame_[index]) return index + 1;
  has_frame_[index] = true;
  const symbols::Function& function = symbolizer_.function(id);
  const std::uint64_t name = sequence_.intern(field::interned_data::kFunctionNames, function.name);
  const std::uint64_t mapping = mapping_of(function.dso);
  Message data = sequence_.interned_data();
  Message frame(data, field::interned_data::kFrames);
  frame.add_uint64(field::frame::kIid, index + 1);
  frame.add_uint64(field::frame::kFunctionNameId, name);
  frame.add_uint64(field::frame::kMappingId, mapping);
  frame.add_uint64(field::frame::kRelPc, 0);
  return index + 1;
}

std::uint64_t StackSamples::mapping_of(const std::string& dso) {
  const auto [entry, is_new] = mappings_.try_emplace(dso, mappings_.size() + 1);
  if (!is_new) return entry->second;
  // Perfetto puts a slash before each part of a path.
  const std::uint64_t path =
      sequence_.intern(field::interned_data::kMappingPaths,
                       std::string_view(dso).substr(dso.starts_with('/') ? 1 : 0));
  const std::uint64_t no_build_id = sequence_.intern(field::interned_data::kBuildIds, "");
  Message data = sequence_.interned_data();
  Message mapping(data, field::interned_data::kMappings);
  mapping.add_uint64(field::mapping::kIid, entry->second);
  mapping.add_uint64(field::mapping::kBuildId, no_build_id);
  mapping.add_uint64(field::mapping::kPathStringIds, path);
  return entry->second;
}

}  // namespace collect::perfetto
