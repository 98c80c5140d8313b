#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/profile/sequence_table.h"
#include "symbols/source_lines.h"

namespace collect::analysis {

/// Numbers the distinct frames of a profile that tells the instructions of a function apart, and
/// finds their source lines.
class CallSites {
 public:
  /// Unless `full_paths`, labels leave a file's folder out.
  CallSites(const symbols::Symbolizer& symbolizer, bool full_paths)
      : lines_(symbolizer), full_paths_(full_paths) {}

  /// The frames of one instruction in different processes get the same number.
  std::uint32_t intern(const symbols::Frame& frame);

  [[nodiscard]] std::size_t size() const { return frames_.size(); }
  [[nodiscard]] const symbols::Frame& frame(std::uint32_t site) const { return frames_[site]; }
  [[nodiscard]] symbols::SourceLine line(std::uint32_t site) const {
    return lines_.line_of(frames_[site]);
  }
  [[nodiscard]] symbols::SourceLines& lines() const { return lines_; }
  /// Names the binaries that have no lines; else empty.
  [[nodiscard]] std::string warning() const;

  /// Such as "parser.cpp:41", or without `with_line` "parser.cpp"; empty if the site has no line.
  /// If another file would get the same label, both keep their folders.
  [[nodiscard]] std::string label(std::uint32_t site, bool with_line) const;

 private:
  static constexpr std::uint32_t kAnyLine = UINT32_MAX;

  /// Whether two files have this name and line.
  [[nodiscard]] bool is_ambiguous(symbols::SourceLine short_line) const;

  SequenceTable ids_;
  std::vector<symbols::Frame> frames_;
  /// The rest are caches.
  mutable symbols::SourceLines lines_;
  bool full_paths_;
  /// For a file's name and a line, the only path that has them; empty if there are several.
  mutable std::map<symbols::SourceLine, std::string_view> paths_;
  mutable std::size_t sites_in_paths_ = 0;
};

}  // namespace collect::analysis
