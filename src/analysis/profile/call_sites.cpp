#include "analysis/profile/call_sites.h"

#include <array>

namespace collect::analysis {
namespace {

std::string_view without_folder(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

std::uint32_t CallSites::intern(const symbols::Frame& frame) {
  const std::uint32_t site = ids_.intern(
      std::array{static_cast<std::uint32_t>(frame.function), static_cast<std::uint32_t>(frame.code),
                 frame.offset, std::uint32_t{frame.depth} << 1U | (frame.inlined ? 1U : 0U)});
  if (site == frames_.size()) frames_.push_back(frame);
  return site;
}

std::string CallSites::warning() const {
  for (const symbols::Frame& frame : frames_) lines_.line_of(frame);
  return lines_.warning();
}

std::string CallSites::label(std::uint32_t site, bool with_line) const {
  const auto [path, number] = line(site);
  if (path.empty()) return {};
  const std::string_view name = without_folder(path);
  const bool needs_folder = full_paths_ || is_ambiguous({name, with_line ? number : kAnyLine});
  const std::string file(needs_folder ? path : name);
  return with_line ? file + ":" + std::to_string(number) : file;
}

bool CallSites::is_ambiguous(symbols::SourceLine short_line) const {
  for (; sites_in_paths_ < frames_.size(); ++sites_in_paths_) {
    const auto [path, number] = lines_.line_of(frames_[sites_in_paths_]);
    for (const std::uint32_t key : {number, kAnyLine}) {
      const auto known = paths_.try_emplace({without_folder(path), key}, path).first;
      if (known->second != path) known->second = {};
    }
  }
  return paths_.at(short_line).empty();
}

}  // namespace collect::analysis
