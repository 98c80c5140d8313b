#pragma once

#include "capture/writer.h"
#include "collector/reader_crew.h"
#include "output/file_sink.h"

namespace collect::collector {

/// Leads the readers and the writer through the steps that give each file of a rotation or a flight
/// recorder all the names and maps of its own samples. Only the control thread uses this.
class Snapshots {
 public:
  Snapshots(ReaderCrew& crew, capture::Writer& writer, output::FileSink& sink)
      : crew_(crew), writer_(writer), sink_(sink) {}

  void rotate();
  /// The last dump is left open, for the end of the run to finish.
  void dump(bool last);
  /// Forgets ended tasks that no ring holds a sample of, once there are many.
  void trim_history();

 private:
  static constexpr std::size_t kUsualHistory = 2048;

  void flush_readers();

  ReaderCrew& crew_;
  capture::Writer& writer_;
  output::FileSink& sink_;
  std::size_t history_limit_ = kUsualHistory;
};

}  // namespace collect::collector
