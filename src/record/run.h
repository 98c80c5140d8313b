#pragma once

#include <functional>

#include "attach/attachment.h"
#include "attach/opener.h"
#include "record/flight_recorder.h"
#include "record/sink_chain.h"
#include "record/snapshots.h"
#include "record/thread_counts.h"

namespace collect::record {

/// One recording: its events, readers, writer and output. It lives on the control thread, whose
/// scheduling and CPUs the other threads inherit.
class Run {
 public:
  Run(Options options, RunPlan plan, capture::Requests& requests, os::Notes& notes, DumpLog& dumps);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();

  /// Opens the output and the events. A launched command may exec after this.
  void arm();
  /// Makes the output visible and starts the clocks.
  void begin();

  /// Does the timed work and the requests that are due. Returns how long the thread may then sleep.
  Clock::duration do_due_work();
  void set_sampling(bool on);
  void snapshot(Trigger::Cause cause = Trigger::Cause::request);
  /// Finishes the output, also after a failure. The events stay open.
  Summary finish();

  /// Any thread may call this after `begin`.
  [[nodiscard]] Progress progress() const;

 private:
  void open_sinks();
  capture::CollectorThreads find_collector_threads();
  void create_attachments();
  /// Pauses, and sets the times for the next of `Options::windows`.
  void end_window();
  /// In a recording of waits, says which threads there are and what each is doing.
  void send_thread_states(std::uint16_t flags = 0);
  void send_thread_counts();
  void rotate(sinks::Rotator& rotator);
  /// Returns when the ordered stream has delivered all that happened before the call.
  void catch_up();
  [[nodiscard]] bool toggles_uncertain() const;
  void describe_kernel(format::SynthesizedRecords& description);
  void drain_and_close();
  [[nodiscard]] Summary summarize();

  Options options_;
  const RunPlan plan_;
  capture::Requests& requests_;
  os::Notes& notes_;
  DumpLog& dumps_;
  Scheduling scheduling_;
  os::CpuSet cpus_;
  std::uint64_t pool_bytes_;
  attach::EventSet events_;
  capture::Pipeline pipeline_;
  /// Made, used and destroyed on the writer's thread.
  std::unique_ptr<SinkChain> sink_chain_;
  /// Owned by `sink_chain_`; null if the run has no output of its own.
  sinks::FileSink* files_ = nullptr;
  capture::Writer writer_;
  capture::ReaderPool readers_;
  attach::Opener opener_;
  /// Each keeps some of the events open on its tasks or CPUs.
  std::vector<std::unique_ptr<attach::Attachment>> attachments_;
  std::optional<Snapshots> snapshots_;
  std::optional<OwnSamples> own_samples_;
  std::optional<ThreadCounts> thread_counts_;
  std::optional<FlightRecorder> flight_recorder_;

  bool sampling_ = true;
  Clock::time_point began_;
  Clock::time_point next_tick_;
  std::optional<Clock::time_point> resume_at_;
  std::size_t window_ = 0;
  std::optional<Clock::time_point> window_ends_at_;
  std::optional<Clock::time_point> snapshot_at_;
  std::optional<Clock::time_point> stop_at_;
};

}  // namespace collect::record
