#pragma once

#include <array>
#include <unordered_map>

#include "decode/deferred_stacks.h"
#include "decode/exited_tasks.h"
#include "decode/gap_finder.h"
#include "decode/record_totals.h"
#include "decode/record_visitor.h"
#include "decode/sample_filter.h"
#include "stream/consumer.h"

namespace collect::decode {

/// Turns the ordered stream of records, from a file or a live run, into calls of a visitor. Every
/// reader uses it, so that all agree on what a record means. It follows tasks and maps, counts
/// samples and losses, and finds the gaps. It runs on the thread that delivers the stream.
class RecordDecoder final : public stream::Consumer {
 public:
  /// The filter applies to samples, switches and raw records alone.
  explicit RecordDecoder(RecordVisitor& visitor, SampleFilter filter = {})
      : visitor_(visitor), filter_(std::move(filter)), gaps_(visitor) {}

  void begin(const format::Metadata& metadata, const format::Schema& schema) override;
  void take(format::Bytes record) override;
  void next_file(const stream::FileChange& change) override;
  void pause() override { visitor_.pause(); }
  void end() override;

  /// Of all records so far, whatever the filter.
  [[nodiscard]] const RecordTotals& totals() const { return totals_; }
  /// How many samples were too short for their event.
  [[nodiscard]] std::uint64_t damaged() const { return damaged_; }
  [[nodiscard]] const tasks::TaskTable& tasks() const { return tasks_; }

 private:
  /// Where the records of one event and CPU are counted.
  struct Counters {
    std::size_t event = format::Schema::kUnknown;
    std::uint64_t id = 0;
    Cpu cpu_in_stamp = Cpu::any;
    RecordTotals::Entry* totals = nullptr;
    GapFinder::CpuState* cpu = nullptr;
  };

  const Counters& counters_of(std::size_t event, const format::Stamp& stamp);
  Counters find_counters(std::size_t event, const format::Stamp& stamp);
  void take_sample(std::size_t event, format::Sample& sample);
  void take_group_counts(std::size_t event, format::Sample& sample);
  [[nodiscard]] bool passes_filter(std::size_t event, const format::Stamp& stamp) const;
  void show_sample(std::size_t event, const format::Sample& sample);
  [[nodiscard]] bool has_wanted_name(Tid thread) const;
  void take_other_record(format::Bytes record, std::size_t event, const format::Stamp& stamp);
  void show_raw_record(format::Bytes record, std::size_t event, const format::Stamp& stamp);
  void take_switch(format::Bytes record, std::size_t event, format::Stamp stamp);
  void take_lost_samples(format::Bytes record, std::size_t event, const format::Stamp& stamp);
  void take_process_record(format::Bytes record, const format::Stamp& stamp);

  RecordVisitor& visitor_;
  SampleFilter filter_;
  bool filters_ = !filter_.allows_all();
  EventSwitch event_switch_{filter_.switch_events};
  const format::Metadata* metadata_ = nullptr;
  const format::Schema* schema_ = nullptr;
  tasks::TaskTable tasks_{false};
  ExitedTasks exited_tasks_{tasks_};
  CgroupPaths cgroups_;
  /// Of several files, a later one tells the tasks' state again, in records older than this.
  std::uint64_t retold_before_ = 0;
  DeferredStacks deferred_stacks_{[this](std::size_t event, const format::Sample& sample) {
    visitor_.on_sample({event, sample, tasks_, &cgroups_});
  }};
  RecordTotals totals_;
  GapFinder gaps_;
  /// A direct-mapped cache, which spares each sample three lookups in trees.
  std::array<Counters, 256> recent_counters_{};
  /// By id, for events whose samples carry counts.
  std::unordered_map<std::uint64_t, std::uint64_t> last_counts_;
  std::uint64_t damaged_ = 0;
  std::size_t off_cpu_event_ = format::Schema::kUnknown;
};

}  // namespace collect::decode
