#pragma once

#include <optional>

#include "analysis/waits/wall_profiler.h"
#include "decode/record_decoder.h"
#include "export/text/report_payloads.h"
#include "flags/filter_flags.h"
#include "perfdata/recording.h"

namespace collect::tool {

/// The options that choose what goes into a profile, for `report`, `diff` and `annotate`.
struct ProfileFlags {
  /// Adds -e, the filters and the options of symbols.
  void add_to(Flags& flags);
  /// Throws UsageError for what does not go with `wall`, or needs it.
  void check() const;

  FilterFlags filters;
  /// Unless its refinements are `relative`, the caller applies `filters.code()` to the rows.
  analysis::Profiler::Options options;
  /// Shares also count the samples that --pid and --tid reject. The refinements are not `relative`.
  bool counts_other_threads = false;
  bool wall = false;
  /// With `wall`, each stack ends in a frame that names its state.
  bool state_frames = false;
};

/// Which of the views of `report` or `diff` is chosen. With none, it is the table.
struct ViewFlags {
  /// Throws UsageError for two views, or for a view and `table_option`, unless that is empty.
  void check(const std::string& table_option) const;
  [[nodiscard]] bool is_for_a_terminal() const;
  /// How many rows a table has by default; 0 is all.
  [[nodiscard]] std::size_t usual_rows() const { return is_for_a_terminal() ? 30 : 0; }

  bool folded = false;
  bool json = false;
  std::optional<std::string> html;
};

/// A recording that has been read into a profile, either of its samples or of wall time.
class ReadProfile {
 public:
  ReadProfile(const Input& input, const ProfileFlags& flags);
  ReadProfile(const ReadProfile&) = delete;
  ReadProfile& operator=(const ReadProfile&) = delete;
  ~ReadProfile() = default;

  [[nodiscard]] const analysis::Findings& findings() const { return *findings_; }
  /// The recording's own, also for wall time.
  [[nodiscard]] const format::Metadata& metadata() const { return recording_.metadata(); }
  /// Null for wall time.
  [[nodiscard]] const analysis::Profiler* samples() const {
    return samples_ ? &*samples_ : nullptr;
  }
  /// Null unless this is wall time whose causes are known.
  [[nodiscard]] const analysis::WaitReader* waits() const {
    return wall_ ? wall_->reader() : nullptr;
  }

  /// What could not be read or named, or is missing. It leaves out `text::loss_note` of the
  /// findings, which each view shows in its own way.
  [[nodiscard]] Words warnings(bool needs_stacks) const;
  /// Names the binaries that lack the lines which a key needs; else empty.
  [[nodiscard]] std::string lines_warning() const;

 private:
  decode::RecordDecoder make_decoder(const Input& input, const ProfileFlags& flags);

  bool is_narrowed_;
  text::PayloadLabels payloads_;
  std::optional<analysis::Profiler> samples_;
  std::optional<analysis::WallProfiler> wall_;
  decode::RecordDecoder decoder_;
  perfdata::Recording recording_;
  Words reading_warnings_;
  std::optional<analysis::Findings> findings_;
};

/// Adds --percentage, whose value goes to `set`.
void add_percentage_flag(Flags& flags, const std::function<void(bool relative)>& set);

}  // namespace collect::tool
