#pragma once

#include <linux/perf_event.h>

#include <optional>
#include <string>
#include <vector>

#include "event/syntax.h"
#include "os/cpus.h"

namespace collect::event {

/// A source of events, as sysfs describes it.
class Pmu {
 public:
  Pmu(std::string name, std::string directory, std::uint32_t type);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::uint32_t type() const { return type_; }
  /// The CPUs to open its events on, where that is not all of them.
  [[nodiscard]] std::optional<os::CpuSet> cpus() const;
  /// Whether it serves the generic hardware events of one kind of core.
  [[nodiscard]] bool is_core_type() const;

  /// Whether it counts for a whole package or memory controller, on one CPU of each.
  [[nodiscard]] bool is_uncore() const;

  [[nodiscard]] std::vector<std::string> aliases() const;
  /// The terms that an alias stands for. A value of "?" is for the user to give.
  [[nodiscard]] std::optional<std::vector<Term>> alias(const std::string& name) const;

  /// The unit of an alias's counts, and how many of it one count is.
  [[nodiscard]] std::pair<std::string, double> unit_of(const std::string& alias) const;

  [[nodiscard]] std::vector<std::string> fields() const;
  /// Spreads `value` over the field's bits. False if there is no such field; throws UsageError if
  /// the value does not fit.
  bool set_field(perf_event_attr& attr, const std::string& field, std::uint64_t value) const;

 private:
  std::string name_;
  std::string directory_;
  std::uint32_t type_;
};

/// Where sysfs is: $SYSFS_PATH, as for perf, or /sys.
std::string sysfs_root();

/// In the order of their type numbers.
std::vector<Pmu> list_pmus(const std::string& sysfs);

}  // namespace collect::event
