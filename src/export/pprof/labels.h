#pragma once

#include <collect/ids.h>

#include <array>
#include <map>
#include <set>

#include "analysis/profile/sequence_table.h"
#include "export/pprof/string_table.h"

namespace collect::pprof {

/// The labels that collect gives samples by itself.
inline constexpr std::array<std::string_view, 8> kLabelKeys = {
    "pid", "tid", "process", "thread", "cgroup", "service", "container", "state"};

/// The innermost systemd service in a cgroup's path, without ".service"; else empty.
std::string_view service_of(std::string_view cgroup);
/// The first 12 digits of the innermost container id in it, as `docker ps` shows them; else empty.
std::string_view container_of(std::string_view cgroup);

struct LabelOptions {
  /// For every sample. A key of `kLabelKeys` replaces that label.
  std::map<std::string, std::string> added{};
  /// Of `kLabelKeys`. Samples that differ in nothing else become one.
  std::set<std::string> omitted{};
};

/// Numbers the distinct sets of labels.
class LabelSets {
 public:
  /// An empty text gives no label.
  struct Source {
    Pid pid;
    Tid tid;
    std::string_view process;
    std::string_view thread;
    std::string_view cgroup;
    std::string_view state{};
  };

  LabelSets(StringTable& strings, LabelOptions options);

  std::uint32_t add(const Source& source);
  /// Fields of a Sample message.
  [[nodiscard]] std::string encode(std::uint32_t set);

 private:
  /// The first two of `kLabelKeys` are numbers.
  static constexpr std::size_t kNumbers = 2;

  StringTable& strings_;
  LabelOptions options_;
  std::array<bool, kLabelKeys.size()> is_kept_{};
  analysis::SequenceTable sets_;
};

}  // namespace collect::pprof
