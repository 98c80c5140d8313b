#pragma once

#include <array>
#include <map>
#include <optional>

#include "analysis/profile/call_sites.h"
#include "analysis/profile/sequence_table.h"
#include "analysis/profile/sort_keys.h"
#include "analysis/profile/tally.h"
#include "symbols/symbolizer.h"

namespace collect::analysis {

/// One frame of a stored stack, packed into 32 bits: its function's id, and whether it is inlined.
/// In a profile that has `CallSites`, the site's number stands in place of the function's id.
struct Call {
  static Call of(const symbols::Frame& frame) {
    return {static_cast<std::uint32_t>(frame.function) << 1U | (frame.inlined ? 1U : 0U)};
  }
  [[nodiscard]] symbols::FunctionId function() const { return symbols::FunctionId{word >> 1U}; }
  [[nodiscard]] std::uint32_t site() const { return word >> 1U; }
  [[nodiscard]] bool inlined() const { return (word & 1U) != 0; }

  std::uint32_t word;
};

/// The innermost call of a stack that is not inlined, whose own code a sample counts as.
inline Call sampled_call(SequenceTable::Sequence stack) {
  std::size_t at = stack.size() - 1;
  while (at > 0 && Call{stack[at]}.inlined()) --at;
  return {stack[at]};
}

/// For each `Call::word`, whether a table shows the call. An empty choice shows all.
struct CallChoice {
  [[nodiscard]] bool shows(Call call) const { return shown.empty() || shown[call.word]; }

  std::vector<bool> shown;
};

/// Adds samples up by their origin (event, thread, CPU) and their stack. Tables, folded stacks and
/// the page are all made from these sums. Each distinct origin and stack is stored once, so memory
/// does not grow with the number of samples. It belongs to the thread that reads the recording.
class Profile {
 public:
  /// A text for each key that `is_note`, in the order of `SortKey`.
  using Notes = std::array<std::string_view, 5>;
  static constexpr std::uint32_t kNoNotes = UINT32_MAX;
  /// The notes of `SortKey::mode`.
  static constexpr std::string_view kKernelMode = "kernel";
  static constexpr std::string_view kUserMode = "user";

  /// Where samples come from. A member that no sort key asks for is -1 (the name is "-"), so that
  /// samples which differ only in that member share an entry.
  struct Origin {
    std::size_t event;
    std::string_view comm;
    Pid pid;
    Tid tid;
    Cpu cpu;
    /// Such as "running" or "blocked: lock"; empty for samples.
    std::string_view state{};
    /// Stands for the samples' `Notes`.
    std::uint32_t notes = kNoNotes;
  };
  /// The samples of one origin and one stack.
  struct Entry {
    std::uint32_t origin;
    std::uint32_t stack;
    Tally tally;
  };
  struct Row {
    /// One for each key. They come from the recording, and have not been made printable.
    std::vector<std::string> labels;
    /// Inlined code counts as its host's own, so an inlined function has only a total.
    Tally self;
    /// The row's own code and all that it calls. A sample counts once, however often the row is in
    /// its stack.
    Tally total;
    /// One of the origins and one of the calls that have these labels.
    std::uint32_t origin = 0;
    Call call{};
    /// The part of `self.period` that was in kernel mode; 0 unless the profile has the key `mode`.
    std::uint64_t kernel_period = 0;
  };
  enum class Order { self, total };

  /// Without `stacks` only the sampled function is looked up, and `total` equals `self`.
  /// `full_paths` is for the labels of source files.
  Profile(symbols::Symbolizer& symbolizer, SortKeys keys, bool stacks, bool full_paths = false);

  /// Returns the index of the sample's entry. `cpu` is what `decode::cpu_of` gives.
  std::uint32_t add(const decode::SampleView& view, Cpu cpu);

  /// The same with frames that the caller has chosen. They are innermost first, and at least one
  /// is not inlined.
  std::uint32_t add(const decode::SampleView& view, Cpu cpu, std::span<const symbols::Frame> frames,
                    const Notes& notes);
  /// The same for a sum that the caller has made. `calls` is as from `stack`, and not empty.
  std::uint32_t add(const Origin& from, SequenceTable::Sequence calls, const Tally& tally);

  [[nodiscard]] Tally total(std::size_t event) const;
  /// Hottest first.
  [[nodiscard]] std::vector<Row> rows(std::size_t event, Order order) const {
    return rows(event, order, keys_);
  }
  /// The same, grouped by a subset of the profile's keys. Only the calls that are chosen count.
  [[nodiscard]] std::vector<Row> rows(std::size_t event, Order order, const SortKeys& keys,
                                      const CallChoice& calls = {}) const;

  [[nodiscard]] const std::vector<Entry>& entries() const { return sums_.entries; }
  [[nodiscard]] std::size_t origin_count() const { return sums_.origins.size(); }
  [[nodiscard]] Origin origin(std::uint32_t id) const;
  /// The words of the stack's `Call`s, outermost first.
  [[nodiscard]] SequenceTable::Sequence stack(std::uint32_t id) const { return sums_.stacks[id]; }
  [[nodiscard]] const symbols::Function& function(Call call) const {
    return symbolizer_.function(sites_ ? sites_->frame(call.site()).function : call.function());
  }
  /// Null unless a key needs source lines.
  [[nodiscard]] const CallSites* sites() const { return sites_ ? &*sites_ : nullptr; }
  /// The text of one column.
  [[nodiscard]] std::string label(SortKey key, const Origin& origin, Call call) const;
  /// Every `Call::word` is below this.
  [[nodiscard]] std::size_t call_limit() const {
    return 2 * (sites_ ? sites_->size() : symbolizer_.function_count());
  }

 private:
  struct Sums {
    std::map<std::string, std::uint32_t, std::less<>> text_ids;
    /// Threads' names, states and notes.
    std::vector<std::string_view> texts;
    std::uint32_t last_text = 0;
    SequenceTable notes;
    SequenceTable origins;
    SequenceTable stacks;
    /// Finds the index in `entries` of an origin and a stack.
    SequenceTable pairs;
    std::vector<Entry> entries;
    std::vector<Tally> totals;
  };

  [[nodiscard]] bool keeps(SortKey key) const { return (kept_ >> static_cast<int>(key) & 1U) != 0; }
  [[nodiscard]] std::string_view note(SortKey key, const Origin& origin) const;
  /// Adds the sample under the stack in `calls_`.
  std::uint32_t add_sample(const decode::SampleView& view, Cpu cpu, std::uint32_t notes);
  std::uint32_t comm_id(std::string_view name, Tid tid);
  std::uint32_t text_id(std::string_view text);
  /// Fills `calls_` from frames that are innermost first.
  void set_calls(std::span<const symbols::Frame> frames);

  symbols::Symbolizer& symbolizer_;
  SortKeys keys_;
  /// `keys_` as a bit for each `SortKey`.
  unsigned kept_ = 0;
  bool has_code_;
  bool with_stacks_;
  std::optional<CallSites> sites_;
  Sums sums_;
  /// The current sample's stack. It is a member so that a sample allocates nothing.
  std::vector<std::uint32_t> calls_;
};

}  // namespace collect::analysis
