#include "count/means.h"

#include <cmath>

namespace collect::count {

void Mean::add(double value) {
  const double step = value - mean_;
  mean_ += step / ++size_;
  squared_deviations_ += step * (value - mean_);
}

double Mean::standard_error() const {
  return size_ < 2 ? 0 : std::sqrt(squared_deviations_ / (size_ - 1) / size_);
}

void RowMeans::add_run(const std::vector<Row>& rows) {
  std::map<Key, std::size_t> namesakes;
  for (const Row& row : rows) {
    const Count& count = row.count;
    const Key key{count.event, count.cpu, count.thread};
    const auto [entry, fresh] = index_.try_emplace({key, namesakes[key]++}, series_.size());
    if (fresh) series_.push_back({row});
    Series& series = series_[entry->second];
    series.raw.add(static_cast<double>(count.raw));
    series.scaled.add(static_cast<double>(count.scaled));
    series.enabled.add(static_cast<double>(count.enabled.count()));
    series.running.add(static_cast<double>(count.running.count()));
    series.windows.add(static_cast<double>(count.windows.value_or(0)));
    series.first.count.uncertain |= count.uncertain;
  }
}

std::vector<Row> RowMeans::rows() const {
  const auto whole = [](const Mean& mean) {
    return static_cast<std::uint64_t>(std::round(mean.value()));
  };
  std::vector<Row> rows;
  for (const Series& series : series_) {
    Row& row = rows.emplace_back(series.first);
    row.count.raw = whole(series.raw);
    row.count.scaled = whole(series.scaled);
    row.count.enabled = std::chrono::nanoseconds(whole(series.enabled));
    row.count.running = std::chrono::nanoseconds(whole(series.running));
    if (row.count.windows) row.count.windows = whole(series.windows);
    row.spread = (scaled_ ? series.scaled : series.raw).spread();
  }
  return rows;
}

}  // namespace collect::count
