#pragma once

#include <map>
#include <mutex>

#include "stream/consumer.h"
#include "tasks/task_table.h"
#include "toggle/toggle_state.h"

namespace collect::toggle {

/// Adds up what toggled events count while they are switched on, from the ordered samples of
/// `event::window_events`. The writer's thread feeds it; the counter's caller reads a copy of the
/// rows, so that no lock is taken for each sample.
class WindowCounts final : public stream::Consumer {
 public:
  struct Total {
    std::uint64_t count = 0;
    std::uint64_t windows = 0;
  };
  struct Row {
    std::string thread_name;
    /// By `Event::counts_for`.
    std::vector<Total> totals;
  };
  /// By CPU for a target of CPUs; otherwise by thread, or all under 0.
  using Rows = std::map<int, Row>;

  WindowCounts(event::Events events, bool per_cpu, bool by_thread);

  void begin(const format::Metadata& metadata, const format::Schema& schema) override;
  void take(format::Bytes record) override;
  /// Copies the rows that have changed to where `rows()` reads them.
  void pause() override;
  void end() override { pause(); }

  /// For any thread.
  [[nodiscard]] Rows rows() const;

 private:
  using LastValues = std::unordered_map<Tid, std::unordered_map<std::uint64_t, std::uint64_t>>;

  void take_sample(std::size_t event, const format::Sample& sample, bool paused);
  Row& row_for(Tid thread, Cpu cpu);

  event::Events events_;
  /// By `Event::counts_for`. On a hybrid CPU each kind of core has a copy; this is the first.
  std::map<std::size_t, const event::Event*> counted_;
  bool per_cpu_;
  bool by_thread_;
  ToggleState toggles_;
  tasks::TaskTable tasks_{false};
  const format::Metadata* metadata_ = nullptr;
  const format::Schema* schema_ = nullptr;
  /// The last value of each stable id. Inherited counters give each thread its own values; the
  /// readers sum all others, which are under thread 0.
  LastValues last_values_;
  Rows rows_;
  std::vector<int> changed_;

  mutable std::mutex mutex_;
  Rows published_;
};

}  // namespace collect::toggle
