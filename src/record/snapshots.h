#pragma once

#include "capture/reader_pool.h"
#include "capture/writer.h"
#include "sinks/file_sink.h"
#include "sinks/rotator.h"

namespace collect::record {

/// The control thread's part of a rotation or a flight recorder's dump. Both need steps on the
/// readers' threads and the writer's in a fixed order, and only the control thread may wait for
/// both.
class Snapshots {
 public:
  Snapshots(capture::ReaderPool& readers, capture::Writer& writer, sinks::FileSink& sink)
      : readers_(readers), writer_(writer), sink_(sink) {}

  /// `Rotator` explains the steps.
  void rotate(sinks::Rotator& rotator);
  /// Opens a dump, and writes what the rings hold. The end of the run finishes the last dump, and
  /// `end_dump` any other; it returns the file's name.
  void begin_dump(bool last);
  std::string end_dump();
  /// Forgets the old tasks, names and maps that no sample in the rings needs, once there are many.
  void trim_history();

 private:
  static constexpr std::size_t kUsualHistory = 2048;

  void flush_readers();
  /// Of the readers' snapshots during a dump, and of the rings otherwise.
  tasks::SampleTimes find_sample_times();

  capture::ReaderPool& readers_;
  capture::Writer& writer_;
  sinks::FileSink& sink_;
  std::size_t history_limit_ = kUsualHistory;
};

}  // namespace collect::record
