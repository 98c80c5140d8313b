#pragma once

#include <map>

#include "analysis/profile/sequence_table.h"
#include "analysis/profile/tally.h"
#include "symbols/symbolizer.h"

namespace collect::analysis {

enum class SortKey { comm, pid, tid, cpu, dso, sym };
using SortKeys = std::vector<SortKey>;

/// Such as "comm,sym". Throws UsageError.
SortKeys parse_sort_keys(std::string_view text);
/// Such as "Function".
std::string_view heading_of(SortKey key);

/// One frame of a stored stack, in one word.
struct Call {
  static Call of(const symbols::Frame& frame) {
    return {static_cast<std::uint32_t>(frame.function) << 1U | (frame.inlined ? 1U : 0U)};
  }
  [[nodiscard]] symbols::FunctionId function() const { return symbols::FunctionId{word >> 1U}; }
  [[nodiscard]] bool inlined() const { return (word & 1U) != 0; }

  std::uint32_t word;
};

/// Adds samples up by where they come from and by their stacks. Its memory follows the number of
/// distinct ones.
class Profile {
 public:
  /// What the keys do not ask for is the same for all samples.
  struct Origin {
    std::size_t event;
    std::string_view comm;
    Pid pid;
    Tid tid;
    Cpu cpu;
  };
  /// The samples of one origin and one stack.
  struct Entry {
    std::uint32_t origin;
    std::uint32_t stack;
    Tally tally;
  };
  struct Row {
    /// One for each key, as text from outside.
    std::vector<std::string> labels;
    /// Inlined code counts as its host's own, so an inlined function has only a total.
    Tally self;
    /// With all that it calls. A sample counts once, however often the row is in its stack.
    Tally total;
  };
  enum class Order { self, total };

  /// Without `stacks` only the sampled function is looked up, and each total is the self.
  Profile(symbols::Symbolizer& symbolizer, SortKeys keys, bool stacks);

  /// Returns the index of the sample's entry. `cpu_of` gives the CPU.
  std::uint32_t add(const decode::SampleView& view, Cpu cpu);
  void clear();

  [[nodiscard]] Tally total(std::size_t event) const;
  /// Hottest first.
  [[nodiscard]] std::vector<Row> rows(std::size_t event, Order order) const {
    return rows(event, order, keys_);
  }
  /// By some of its keys only.
  [[nodiscard]] std::vector<Row> rows(std::size_t event, Order order, const SortKeys& keys) const;

  [[nodiscard]] const std::vector<Entry>& entries() const { return sums_.entries; }
  [[nodiscard]] std::size_t origin_count() const { return sums_.origins.size(); }
  [[nodiscard]] Origin origin(std::uint32_t id) const;
  /// The words of its `Call`s, outermost first.
  [[nodiscard]] SequenceTable::Sequence stack(std::uint32_t id) const { return sums_.stacks[id]; }
  [[nodiscard]] const symbols::Function& function(Call call) const {
    return symbolizer_.function(call.function());
  }
  /// All calls' words are below this.
  [[nodiscard]] std::size_t call_limit() const { return 2 * symbolizer_.function_count(); }

 private:
  struct Sums {
    std::map<std::string, std::uint32_t, std::less<>> comm_ids;
    std::vector<std::string_view> comms;
    std::uint32_t last_comm = 0;
    SequenceTable origins;
    SequenceTable stacks;
    /// An origin and a stack for each of the entries.
    SequenceTable pairs;
    std::vector<Entry> entries;
    std::vector<Tally> totals;
  };

  [[nodiscard]] bool keeps(SortKey key) const { return (kept_ >> static_cast<int>(key) & 1U) != 0; }
  std::uint32_t comm_of(const decode::SampleView& view);
  [[nodiscard]] std::string label(SortKey key, const Origin& origin, Call call) const;

  symbols::Symbolizer& symbolizer_;
  SortKeys keys_;
  unsigned kept_ = 0;
  bool with_stacks_;
  Sums sums_;
  std::vector<std::uint32_t> calls_;
};

}  // namespace collect::analysis
