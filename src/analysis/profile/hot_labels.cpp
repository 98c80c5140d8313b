#include "analysis/profile/hot_labels.h"

#include <algorithm>
#include <array>

namespace collect::analysis {

HotLabels::HotLabels(SortKeys keys, const symbols::Symbolizer& symbolizer)
    : keys_(std::move(keys)),
      symbolizer_(symbolizer),
      by_origin_(!std::ranges::all_of(keys_, is_about_code)),
      origin_(keys_.size()) {}

void HotLabels::start_sample(const decode::SampleView& view) {
  if (!by_origin_) return;
  const format::Stamp& stamp = view.sample.stamp;
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    std::string& label = origin_[i];
    switch (keys_[i]) {
      case SortKey::comm:
        label = view.thread_name();
        if (label.empty()) label = ":" + std::to_string(number(stamp.tid));
        break;
      case SortKey::pid: label = std::to_string(number(stamp.pid)); break;
      case SortKey::tid: label = std::to_string(number(stamp.tid)); break;
      case SortKey::cpu: label = std::to_string(number(stamp.cpu)); break;
      default: break;
    }
  }
  origin_id_ = origin_ids_.try_emplace(origin_, origin_ids_.size()).first->second;
}

std::uint32_t HotLabels::row_of(symbols::FunctionId function) {
  auto pair = static_cast<std::uint32_t>(function);
  if (by_origin_) pair = pairs_.intern(std::array{origin_id_, pair});
  if (pair >= row_of_pair_.size()) row_of_pair_.resize(pair + 1, kNoRow);
  if (row_of_pair_[pair] == kNoRow) row_of_pair_[pair] = find_row(function);
  return row_of_pair_[pair];
}

std::uint32_t HotLabels::find_row(symbols::FunctionId id) {
  const symbols::Function& function = symbolizer_.function(id);
  Labels labels = origin_;
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    if (keys_[i] == SortKey::dso) labels[i] = function.dso.substr(function.dso.rfind('/') + 1);
    if (keys_[i] == SortKey::sym) labels[i] = function.name;
  }
  const auto [found, is_new] = row_ids_.try_emplace(std::move(labels), rows_.size());
  if (is_new) rows_.push_back(&found->first);
  return found->second;
}

}  // namespace collect::analysis
