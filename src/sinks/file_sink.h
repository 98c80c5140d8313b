#pragma once

#include <collect/options.h>

#include <optional>

#include "capture/batch.h"
#include "os/thread_checker.h"
#include "sinks/file_series.h"
#include "sinks/perf_file.h"
#include "tasks/task_tracker.h"

namespace collect::sinks {

/// Writes a run as perf.data: one file or stream, a rotation of files, or a flight recorder's
/// dumps. Only the writer's thread uses it.
///
/// Where there are several files, each must name its own samples. So this also follows the tasks
/// and maps, and starts each file with a description of them. `Rotator` and `record::Snapshots` say
/// when.
class FileSink {
 public:
  /// Throws if the output cannot be written, but changes no file until `publish`.
  FileSink(Output options, format::Metadata metadata, capture::Ledger& ledger, bool pin_memory,
           os::Notes& notes, FileListener* listener = nullptr);

  /// These mean what the calls of `capture::Sink` do. `write` takes the batch's receipts.
  void describe(format::Bytes records);
  void write(capture::Batch& batch);
  void end_round();
  void idle();
  void finish();
  void abandon();

  /// The run has started, so the file may appear.
  void publish();

  /// Whether a rotation's file should take no more samples.
  [[nodiscard]] bool full() const;
  /// Finishes a rotation's file and starts the next.
  void rotate();

  /// A flight recorder writes only between these two. `samples` are those that will be written.
  /// For the last dump, call `finish` instead of `end_dump`.
  void begin_dump(bool last, const tasks::SampleTimes& samples);
  /// Returns the dump's name.
  std::string end_dump();

  /// Null unless there is more than one file to describe the tasks to.
  tasks::TaskTracker* tasks() { return tracker_ ? &*tracker_ : nullptr; }
  [[nodiscard]] bool is_stream() const { return main_->is_stream(); }
  /// After `finish` or `abandon`: fills in the files, and how they were written.
  void report(Summary& summary);

 private:
  void follow_tasks(format::Bytes process_records);
  std::unique_ptr<perfdata::Destination> create_file();
  /// Publishes the main file of a run that is under way. Refusing would now lose samples, so the
  /// file takes a timestamped name if another recording has the output's.
  void publish_or_divert();
  void add_main_with_timestamp();
  void open(perfdata::Destination& destination);
  void close();

  Output options_;
  format::Metadata metadata_;
  capture::Ledger& ledger_;
  os::Notes& notes_;
  FileListener* listener_;
  perfdata::Appender appender_;
  std::optional<tasks::TaskTracker> tracker_;
  /// What `options_.path` names, or will name.
  std::unique_ptr<perfdata::Destination> main_;
  std::unique_ptr<perfdata::Destination> dump_;
  /// `options_.path`, with its links followed.
  perfdata::FileName name_;
  FileSeries series_;
  std::optional<PerfFile> file_;
  bool main_has_data_ = false;
  bool main_removed_ = false;
  Clock::time_point next_removal_check_;
  os::ThreadChecker writer_thread_;
};

}  // namespace collect::sinks
