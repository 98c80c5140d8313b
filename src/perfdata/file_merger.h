#pragma once

#include <exception>
#include <memory>
#include <unordered_map>

#include "perfdata/file_survey.h"
#include "perfdata/recording_file.h"

namespace collect::perfdata {

/// Merges the ordered streams of several files into one, in which a record that two files hold
/// appears once. A file is open only from its first sample to its last, so memory follows how many
/// files overlap, and not how many there are. Its calls are those of `RecordingFile`.
class FileMerger {
 public:
  /// Throws UsageError if the files do not belong together.
  FileMerger(const std::vector<std::string>& paths, bool any_owner);
  FileMerger(const FileMerger&) = delete;
  FileMerger& operator=(const FileMerger&) = delete;
  ~FileMerger();

  void start_sorting(stream::Consumer& consumer, std::size_t cap_bytes);
  /// Damage in one file is thrown only after the others have been read.
  bool sort_more();
  [[nodiscard]] stream::OrderedStream::Statistics statistics() const { return statistics_; }

  [[nodiscard]] const format::Metadata& metadata() const { return survey_.metadata; }
  [[nodiscard]] Progress progress() const;
  [[nodiscard]] const Condition& condition() const { return condition_; }

 private:
  class OpenFile;

  void open_next();
  /// Reads on until the file has a record ready, or else closes it.
  void refill(OpenFile& open);
  /// Whether another file has had this record, at this time.
  bool is_repeated(const OpenFile& open);

  FileSurvey survey_;
  format::Schema schema_{survey_.metadata.events};
  bool any_owner_;
  stream::Consumer* consumer_ = nullptr;
  std::size_t cap_bytes_ = 0;
  std::size_t opened_ = 0;
  /// Each has a record ready.
  std::vector<std::unique_ptr<OpenFile>> open_;
  /// The time of the latest record.
  std::uint64_t now_ = 0;
  /// The records of that time, with their files' numbers. It is filled only while files overlap.
  std::unordered_map<std::string, std::size_t> records_now_;
  std::uint64_t closed_bytes_ = 0;
  stream::OrderedStream::Statistics statistics_;
  Condition condition_;
  std::exception_ptr damage_;
};

}  // namespace collect::perfdata
