#pragma once

#include <set>

#include "os/cpus.h"
#include "stream/consumer.h"
#include "tasks/task_table.h"

namespace collect::decode {

/// Which samples to look at. An empty member allows all.
struct SampleFilter {
  std::set<Pid> processes;
  std::set<Tid> threads;
  os::CpuSet cpus;
  /// First and last nanosecond.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> times;
  /// Their system calls and io_uring events are left out.
  std::set<Pid> output_readers;
};

/// A sample, with the tasks and maps as they were at its moment.
struct SampleView {
  std::size_t event;
  const format::Sample& sample;
  const tasks::TaskTable& tasks;

  /// Made printable by the caller; empty if it is not known.
  [[nodiscard]] std::string_view thread_name() const;
  /// The thread, or else its process's main thread. Null if neither is known.
  [[nodiscard]] const tasks::Task* task() const;
  /// Calls `visit(address, in_kernel)` for each frame, innermost first.
  void for_each_frame(auto&& visit) const {
    bool in_kernel = sample.in_kernel;
    bool user_part = false;
    for (std::size_t at = 0; at < sample.callchain.size(); at += 8) {
      const auto address = format::load<std::uint64_t>(&sample.callchain[at]);
      if (address < PERF_CONTEXT_MAX) {
        visit(address, in_kernel);
      } else if (user_part) {
        // No marker follows the user's: this is rubbish from a stack without frame pointers.
        return;
      } else {
        user_part = address == PERF_CONTEXT_USER;
        in_kernel = !user_part;
      }
    }
  }
};

/// What a view of samples implements.
class SampleVisitor {
 public:
  SampleVisitor() = default;
  SampleVisitor(const SampleVisitor&) = delete;
  SampleVisitor& operator=(const SampleVisitor&) = delete;
  virtual ~SampleVisitor() = default;

  virtual void begin(const format::Metadata& metadata) = 0;
  virtual void on_sample(const SampleView& view) = 0;
  virtual void on_loss(std::size_t event, Cpu cpu, std::uint64_t samples) = 0;
  virtual void on_exit(Tid /*thread*/, std::uint64_t /*time*/) {}
  virtual void pause() = 0;
  virtual void end() { pause(); }
};

/// Follows tasks through an ordered stream, and shows a visitor the samples that pass a filter.
class SampleWalker final : public stream::Consumer {
 public:
  SampleWalker(SampleVisitor& visitor, SampleFilter filter)
      : visitor_(visitor), filter_(std::move(filter)) {}

  void begin(const format::Metadata& metadata, const format::Schema& schema) override;
  void take(format::Bytes record) override;
  /// Instead of `take`, for a sample that the caller has decoded.
  void take_sample(std::size_t event, format::Sample& sample);
  void pause() override { visitor_.pause(); }
  void end() override { visitor_.end(); }

  /// Older recorders wrote only the rings' notices, which count other records too.
  [[nodiscard]] std::uint64_t lost() const {
    return lost_samples_ != 0 ? lost_samples_ : lost_in_notices_;
  }
  /// Samples that were too short for their event.
  [[nodiscard]] std::uint64_t damaged() const { return damaged_; }

 private:
  [[nodiscard]] bool passes(std::size_t event, const format::Stamp& stamp) const;

  SampleVisitor& visitor_;
  SampleFilter filter_;
  const format::Metadata* metadata_ = nullptr;
  const format::Schema* schema_ = nullptr;
  tasks::TaskTable tasks_{false};
  /// By id, for events whose samples carry counts.
  std::unordered_map<std::uint64_t, std::uint64_t> last_counts_;
  std::uint64_t lost_samples_ = 0;
  std::uint64_t lost_in_notices_ = 0;
  std::uint64_t damaged_ = 0;
};

/// The CPU that a record's id stands for, or else the one in its stamp.
Cpu cpu_by_id(const format::EventDescription& event, const format::Stamp& stamp);
/// The other way round: the CPU in the stamp, or else the one that the id stands for.
inline Cpu cpu_of(const format::EventDescription& event, const format::Stamp& stamp) {
  return stamp.cpu != Cpu::any ? stamp.cpu : cpu_by_id(event, stamp);
}

/// The same for a LOST_SAMPLES record, which may not say.
Cpu cpu_of_loss(const format::EventDescription& event, const format::Stamp& stamp);

/// A map's name as perf shows it.
std::string_view name_of(const format::Mmap* map);

}  // namespace collect::decode
