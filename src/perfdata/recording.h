#pragma once

#include <memory>

#include "perfdata/file_merger.h"
#include "perfdata/recording_file.h"

namespace collect::perfdata {

/// What a command reads: one perf.data, or several as one. Call `for_each_record` or `replay`,
/// once, since a pipe cannot be read twice. Consumers and visitors run on the caller's thread.
class Recording {
 public:
  using Progress = perfdata::Progress;

  /// "-" is standard input. Unless `any_owner`, it must belong to this user or root, as in perf.
  Recording(const std::string& path, bool any_owner) : Recording(std::vector{path}, any_owner) {}
  /// The files of a rotation, or a flight recorder's dumps, in any order.
  Recording(const std::vector<std::string>& paths, bool any_owner);

  /// Gives `visit` each record in file order, except for those that go into the metadata. It is
  /// only for a single file.
  void for_each_record(const std::function<void(format::Bytes)>& visit);
  /// Gives `consumer` the kernel's records in time order. At damage it gives all that it can, and
  /// then throws.
  stream::OrderedStream::Statistics replay(
      stream::Consumer& consumer, std::size_t cap_bytes = stream::OrderedStream::kDefaultCapBytes);

  /// Makes `replay` give the records as they lie in the file, with its FINISHED_ROUNDs among them.
  /// It is only for a single file.
  void keep_file_order() { file_->keep_file_order(); }
  /// Instead of either: reads only as far as the first kernel record, which completes the metadata.
  const format::Metadata& describe();

  /// A stream's metadata is complete only once the stream has been read.
  [[nodiscard]] const format::Metadata& metadata() const {
    return file_ ? file_->metadata() : merger_->metadata();
  }
  [[nodiscard]] bool is_stream() const { return file_ && file_->is_stream(); }

  /// Call these after the records have been read.
  [[nodiscard]] bool finished() const { return condition().finished; }
  [[nodiscard]] bool was_compressed() const { return condition().was_compressed; }
  [[nodiscard]] std::vector<std::string> warnings() const { return condition().warnings; }

  /// Called every thousand records or so, perhaps on another thread.
  std::function<void(Progress)> on_progress;

 private:
  [[nodiscard]] Condition condition() const {
    return file_ ? file_->condition() : merger_->condition();
  }
  stream::OrderedStream::Statistics sort_into(stream::Consumer& consumer, std::size_t cap_bytes);

  /// Exactly one of the two is there.
  std::unique_ptr<RecordingFile> file_;
  std::unique_ptr<FileMerger> merger_;
};

}  // namespace collect::perfdata
