#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "count/rows.h"

namespace collect::count {

/// The mean of a series and its standard error, by Welford's method.
class Mean {
 public:
  void add(double value);

  [[nodiscard]] double value() const { return mean_; }
  /// The sample standard deviation, divided by the square root of the number of values.
  [[nodiscard]] double standard_error() const;
  /// The standard error in percent of the mean, or 0.
  [[nodiscard]] double spread() const { return mean_ != 0 ? 100 * standard_error() / mean_ : 0; }

 private:
  double size_ = 0;
  double mean_ = 0;
  double squared_deviations_ = 0;
};

/// Each row's mean over the runs that had that row.
class RowMeans {
 public:
  /// `scaled` says whether the spread is that of the scaled or of the raw counts.
  explicit RowMeans(bool scaled) : scaled_(scaled) {}

  void add_run(const std::vector<Row>& rows);
  [[nodiscard]] std::vector<Row> rows() const;

 private:
  struct Series {
    Row first;
    Mean raw{}, scaled{}, enabled{}, running{}, windows{};
  };
  /// The event, and the CPU or thread.
  using Key = std::tuple<std::string, Cpu, std::optional<Tid>>;

  bool scaled_;
  std::vector<Series> series_;
  /// Events may share a name, and are then told apart by their order.
  std::map<std::pair<Key, std::size_t>, std::size_t> index_;
};

}  // namespace collect::count
