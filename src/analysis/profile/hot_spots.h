#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "analysis/profile/hot_labels.h"
#include "analysis/profile/tally.h"
#include "decode/record_visitor.h"
#include "os/event_fd.h"
#include "os/units.h"
#include "symbols/code_filter.h"

namespace collect::analysis {

/// The running profile behind `collect top`. A sample's weight halves every `kHalfLife`, so the
/// shares show what is hot now. Memory follows the number of rows, however long the run is.
///
/// The thread that delivers the live stream calls the visitor's methods and owns all sums, so that
/// a sample takes no lock. The thread that draws sees only snapshots: it asks for one, and the
/// stream's thread makes it between two samples.
class HotSpots final : public decode::RecordVisitor {
 public:
  static constexpr std::chrono::seconds kHalfLife{5};

  struct Options {
    symbols::SymbolOptions symbols{};
    /// `HotLabels` must have them all.
    SortKeys keys{SortKey::dso, SortKey::sym};
    /// Without them, no stack is looked at.
    bool totals = true;
    /// Each snapshot has only the samples since the one before.
    bool forgets = false;
    /// Samples in these modes are left out, also of the whole.
    bool hides_kernel = false;
    bool hides_user = false;
    /// Only these get rows.
    decode::NameSet comms{};
    symbols::CodeChoice code{};
    /// Shares are only of the samples that `comms` and `code` allow.
    bool relative = false;
  };
  struct Row {
    /// One for each key. They live as long as the `HotSpots`, and never change.
    const HotLabels::Labels* labels;
    /// Shares of the event's faded weight, from 0 to 1: of the function's own code, and of the
    /// function with all that it calls.
    double self;
    double total;
    /// Taken in the function's own code since the start, without fading.
    Tally own;
  };
  struct Counts {
    std::uint64_t samples = 0;
    std::uint64_t lost = 0;
    std::uint64_t missed_periods = 0;
    /// Samples a second since the previous snapshot. In the last snapshot, over the whole run.
    double rate = 0;
  };
  struct Event {
    std::string name;
    bool has_stacks = false;
    Counts all{};
    std::map<Cpu, Counts> by_cpu{};
    SortKeys keys{};
    std::vector<Row> rows{};
  };
  struct Snapshot {
    std::vector<Event> events;
    std::vector<std::string> warnings;
    Clock::duration elapsed{};
    bool last = false;
  };

  explicit HotSpots(Options options) : options_(std::move(options)) {}

  void begin(const format::Metadata& metadata) override;
  void on_sample(const decode::SampleView& view) override;
  void on_loss(const decode::Loss& loss) override;
  void on_missed_periods(const decode::Loss& missed) override;
  void pause() override;
  void end() override { publish(true); }

  // The next three are for the thread that draws.
  /// Snapshots also come without a request, at the start and at the end.
  void request_snapshot() { snapshot_requested_ = true; }
  /// Polls readable while a snapshot is waiting to be taken.
  [[nodiscard]] int fd() const { return wakeup_.fd(); }
  /// The oldest one that waits.
  std::optional<Snapshot> take_snapshot();

 private:
  struct Weights {
    double self = 0;
    double total = 0;
    Tally own;
    /// The number of the last sample that added to `total`. It keeps a recursive function from
    /// counting a sample twice. 0 if this event has never met the row.
    std::uint64_t last_sample = 0;
  };
  struct CpuCounts {
    std::uint64_t samples = 0;
    std::uint64_t lost = 0;
    std::uint64_t missed_periods = 0;
    std::uint64_t samples_at_last_snapshot = 0;
  };
  struct EventCounts {
    /// By the row's number in `labels_`.
    std::vector<Weights> weights;
    std::map<Cpu, CpuCounts> cpus;
    double weight = 0;
    double weight_at_last_snapshot = 0;
  };

  void add_to_rows(const decode::SampleView& view, EventCounts& counts);
  Event snapshot_and_fade(std::size_t event, double seconds, bool last);
  void publish(bool last);

  Options options_;
  symbols::Symbolizer symbolizer_{options_.symbols};
  symbols::CodeFilter code_{options_.code, symbolizer_};
  HotLabels labels_{options_.keys, symbolizer_};
  const format::Metadata* metadata_ = nullptr;
  std::vector<EventCounts> events_;
  std::uint64_t samples_ = 0;
  Clock::time_point began_;
  Clock::time_point published_;

  std::atomic<bool> snapshot_requested_ = false;
  std::mutex mutex_;
  /// Only the newest, unless they forget: then each has samples that no other has.
  std::deque<Snapshot> snapshots_;
  os::EventFd wakeup_;
};

}  // namespace collect::analysis
