#pragma once

#include <map>

#include "analysis/profile/sequence_table.h"
#include "analysis/profile/sort_keys.h"
#include "symbols/symbolizer.h"

namespace collect::analysis {

/// Numbers the rows of `top` from 0, and keeps their labels. It belongs to the stream's thread.
class HotLabels {
 public:
  using Labels = std::vector<std::string>;

  /// Whether top can make rows by this key.
  static bool has(SortKey key) { return key <= SortKey::sym; }

  HotLabels(SortKeys keys, const symbols::Symbolizer& symbolizer);

  /// `row_of` then gives the rows of this sample.
  void start_sample(const decode::SampleView& view);
  std::uint32_t row_of(symbols::FunctionId function);

  /// One for each key. They never move or change, so any thread may read them.
  [[nodiscard]] const Labels& of(std::size_t row) const { return *rows_[row]; }

 private:
  static constexpr std::uint32_t kNoRow = UINT32_MAX;

  std::uint32_t find_row(symbols::FunctionId id);

  SortKeys keys_;
  const symbols::Symbolizer& symbolizer_;
  bool by_origin_;
  /// The current sample's labels; those that are about code are empty.
  Labels origin_;
  std::uint32_t origin_id_ = 0;
  std::map<Labels, std::uint32_t> origin_ids_;
  /// Numbers the pairs of an origin and a function. Without origins, the function's id serves.
  SequenceTable pairs_;
  std::vector<std::uint32_t> row_of_pair_;
  std::map<Labels, std::uint32_t> row_ids_;
  std::vector<const Labels*> rows_;
};

}  // namespace collect::analysis
