#pragma once

#include <collect/counter.h>

#include <map>
#include <tuple>

#include "os/units.h"

namespace collect::tool {

/// Lays counts out as perf stat does.
class CountText {
 public:
  struct Style {
    /// Columns instead of a table.
    std::string separator;
    bool json = false;
    bool scaled = true;
    /// Each call shows what is new since the last.
    bool intervals = false;
    /// What the table says it is of.
    std::string subject;
  };

  explicit CountText(Style style) : style_(std::move(style)) {}

  std::string render(std::vector<Count> counts, Clock::duration elapsed);

 private:
  struct Metric {
    double value = 0;
    std::string unit{};
  };
  /// One line's cells.
  struct Row {
    const Count& count;
    std::string event;
    std::string value;
    std::string unit{};
    Metric metric{};
  };

  void keep_what_is_new(std::vector<Count>& counts);
  [[nodiscard]] std::string value_of(const Count& count) const;
  [[nodiscard]] std::string as_table(const Row& row) const;
  [[nodiscard]] std::string as_columns(const Row& row) const;
  [[nodiscard]] std::string as_json(const Row& row) const;
  static Metric metric_of(const Count& count, const std::vector<Count>& all, double seconds);

  Style style_;
  double seconds_ = 0;
  /// Events may share a name, so they are told apart by which of that name they are.
  std::map<std::tuple<std::string, Cpu, std::optional<Tid>>, std::vector<Count>> earlier_;
};

}  // namespace collect::tool
