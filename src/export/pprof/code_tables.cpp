#include "export/pprof/code_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "export/pprof/fields.h"

namespace collect::pprof {
namespace {

const format::Mmap* map_of(const symbols::Frame& frame, bool in_kernel,
                           const decode::SampleView& view) {
  if (in_kernel) return view.tasks.kernel().find(frame.address);
  const tasks::Task* task = view.task();
  if (task == nullptr) return nullptr;
  const format::Mmap* map = task->space->find(frame.address);
  return map == nullptr && task->space_before_exec ? task->space_before_exec->find(frame.address)
                                                   : map;
}

}  // namespace

std::uint32_t CodeTables::add_stack(std::span<const symbols::Frame> frames,
                                    const decode::SampleView& view) {
  words_.clear();
  for (std::size_t first = 0, i = 0; i < frames.size(); ++i) {
    if (frames[i].inlined) continue;
    words_.push_back(location_of(frames.subspan(first, i + 1 - first), &view));
    first = i + 1;
  }
  return stacks_.intern(words_) + 1;
}

std::uint32_t CodeTables::add_label_stack(const std::string& text) {
  const symbols::Frame frame{.function = symbolizer_.label(text)};
  return stacks_.intern(std::array{location_of({&frame, 1}, nullptr)}) + 1;
}

std::uint32_t CodeTables::location_of(std::span<const symbols::Frame> frames,
                                      const decode::SampleView* view) {
  const symbols::Frame& host = frames.back();
  // Broken stacks are full of random numbers, each of which would be a location.
  const bool is_mapped = host.function != symbols::Symbolizer::kUnknown;
  const std::uint64_t offset = is_mapped ? host.file_offset : 0;
  const std::size_t known = locations_.size();
  const std::uint32_t id =
      1 + locations_.intern(std::array{
              static_cast<std::uint32_t>(host.function), static_cast<std::uint32_t>(host.code),
              static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(offset >> 32U)});
  if (id <= known) return id;

  std::string body;
  protozero::pbf_writer location(body);
  location.add_uint32(field::location::kId, id);
  const bool in_kernel = symbolizer_.function(host.function).in_kernel;
  if (const format::Mmap* map = view && is_mapped ? map_of(host, in_kernel, *view) : nullptr) {
    const Mapping& mapping = mapping_of(*map);
    location.add_uint64(field::location::kMappingId, mapping.id);
    location.add_uint64(field::location::kAddress, mapping.start + (host.address - map->start));
  } else {
    location.add_uint64(field::location::kAddress, offset);
  }
  for (const symbols::Frame& frame : frames) {
    const symbols::SourceLine where = lines_.line_of(frame);
    protozero::pbf_writer line(location, field::location::kLine);
    line.add_uint64(field::line::kFunctionId, function_of(frame, where.file));
    line.add_uint32(field::line::kLine, where.line);
  }
  protozero::pbf_writer(encoded_).add_message(field::profile::kLocation, body);
  return id;
}

std::uint64_t CodeTables::function_of(const symbols::Frame& frame, std::string_view file) {
  const auto [entry, is_new] =
      functions_.try_emplace({frame.function, file}, functions_.size() + 1);
  if (!is_new) return entry->second;
  protozero::pbf_writer profile(encoded_);
  protozero::pbf_writer function(profile, field::profile::kFunction);
  function.add_uint64(field::function::kId, entry->second);
  // With the same text as its system name, pprof would shorten it in a way of its own.
  function.add_uint32(field::function::kName, strings_(symbolizer_.function(frame.function).name));
  function.add_uint32(field::function::kFilename, strings_(file));
  if (const symbols::SourceLine start = lines_.definition_of(frame); start.file == file)
    function.add_uint32(field::function::kStartLine, start.line);
  return entry->second;
}

const CodeTables::Mapping& CodeTables::mapping_of(const format::Mmap& map) {
  const std::string_view name = decode::name_of(&map);
  std::string_view id = map.build_id;
  if (const auto listed = metadata_->build_ids.find(std::string(name));
      id.empty() && listed != metadata_->build_ids.end()) {
    id = listed->second.bytes;
  }
  std::string hex;
  for (const char byte : id) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  const bool is_program = !map.kernel && name.starts_with('/') && !name.starts_with("//") &&
                          name.find(".so") == std::string_view::npos;
  const Mapping mapping{
      mappings_.size() + 1, map.start, map.start + map.length, map.offset, strings_(name),
      strings_(hex),        is_program};
  return mappings_.try_emplace({mapping.path, mapping.build_id, map.offset, map.length}, mapping)
      .first->second;
}

std::string CodeTables::encode() const {
  std::vector<Mapping> mappings;
  for (const auto& [key, mapping] : mappings_) mappings.push_back(mapping);
  // pprof takes the first for the main program.
  std::ranges::sort(mappings, {}, [](const Mapping& m) { return std::pair(!m.is_program, m.id); });
  std::string all = encoded_;
  protozero::pbf_writer profile(all);
  for (const Mapping& mapping : mappings) {
    namespace its = field::mapping;
    protozero::pbf_writer message(profile, field::profile::kMapping);
    message.add_uint64(its::kId, mapping.id);
    message.add_uint64(its::kMemoryStart, mapping.start);
    message.add_uint64(its::kMemoryLimit, mapping.limit);
    message.add_uint64(its::kFileOffset, mapping.offset);
    message.add_uint32(its::kFilename, mapping.path);
    message.add_uint32(its::kBuildId, mapping.build_id);
    // Otherwise pprof would look for the binary.
    for (const field::Tag has :
         {its::kHasFunctions, its::kHasFilenames, its::kHasLineNumbers, its::kHasInlineFrames}) {
      message.add_bool(has, true);
    }
  }
  return all;
}

}  // namespace collect::pprof
