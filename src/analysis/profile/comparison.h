#pragma once

#include <array>
#include <string>
#include <vector>

#include "analysis/profile/findings.h"
#include "analysis/profile/noise.h"

namespace collect::analysis {

/// How one event, or wall time, differs between two recordings. Functions are matched by name.
struct Comparison {
  struct Row {
    /// One for each key. They come from the recordings, and have not been made printable.
    std::vector<std::string> labels;
    Change change;
  };
  struct Frame {
    std::string name;
    /// Of the first function that had the name; empty for a thread's name or a state.
    std::string dso;
  };
  struct Node {
    std::uint32_t parent;
    std::uint32_t frame;
    Change total;
    /// The weights of the stacks that end here, before and after.
    std::array<double, 2> self;
  };

  std::string event;
  bool in_nanoseconds = false;
  /// Before and after. Wall time has none.
  std::array<std::uint64_t, 2> samples{};
  /// What one count of a folded stack stands for: the mean period of the finer recording, or for
  /// waits a microsecond.
  double unit = 1;
  Change total{};
  /// The largest change first.
  std::vector<Row> rows{};
  /// Both recordings' stacks as one tree. Node 0 is the root, and a parent comes before its
  /// children. Frame 0 is the root's.
  std::vector<Node> nodes{};
  std::vector<Frame> frames{};
};

/// One of the two recordings.
struct Compared {
  const Findings& findings;
  /// For each of the profile's entries, as from `Profiler::squares`.
  std::vector<double> squares;
};

/// The `squares` of wall time. Running and runnable time count as if sampled at the rate of the CPU
/// samples, and at most each millisecond. `recorded` has the recording's own events.
std::vector<double> squares_of_wall_time(const Profile& profile, const format::Metadata& recorded);

struct CompareOptions {
  SortKeys keys{SortKey::sym};
  /// Rows have totals, and not their own code's weight.
  bool totals = false;
  bool with_tree = false;
  /// Scales the first recording to the weight of the second.
  bool normalize = false;
  double tolerance_percent = 20;
};

struct Comparisons {
  /// One for each event that both recordings have.
  std::vector<Comparison> events;
  std::vector<std::string> warnings;
};

/// Throws UsageError if the recordings have no event in common.
Comparisons compare(const Compared& before, const Compared& after, const CompareOptions& options);

}  // namespace collect::analysis
