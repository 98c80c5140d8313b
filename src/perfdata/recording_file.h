#pragma once

#include <memory>
#include <optional>

#include "decode/loss_placement.h"
#include "perfdata/file_header.h"
#include "stream/consumer.h"
#include "stream/ordered_stream.h"

namespace collect::perfdata {

/// In bytes. The size is 0 for a pipe.
struct Progress {
  std::uint64_t done = 0;
  std::uint64_t size = 0;
};

/// What is known of a recording once its records have been read.
struct Condition {
  bool finished = true;
  bool was_compressed = false;
  std::vector<std::string> warnings{};
};

/// One perf.data from any recorder: a file, a stream, or the directory of `perf record --threads`.
/// It is read once, a thousand records at a time, by one thread.
class RecordingFile {
 public:
  /// "-" is standard input. Unless `any_owner`, it must belong to this user or root, as in perf.
  RecordingFile(const std::string& path, bool any_owner);

  /// Gives `visit` the next records in file order, except for those that go into the metadata.
  /// Returns false at the end.
  bool read_more(const std::function<void(format::Bytes)>& visit);

  /// From now on `sort_more` gives `consumer` the kernel's records, in time order.
  void start_sorting(stream::Consumer& consumer, std::size_t cap_bytes);
  /// It gives them in file order instead, and the FINISHED_ROUNDs that follow the first of them.
  void keep_file_order() { keeps_file_order_ = true; }
  /// Returns false once it has called the consumer's `end`. At damage it gives all that came
  /// before, and then throws.
  bool sort_more();
  [[nodiscard]] stream::OrderedStream::Statistics statistics() const;

  /// A stream's metadata is complete only once the stream has been read.
  [[nodiscard]] const format::Metadata& metadata() const { return metadata_; }
  [[nodiscard]] bool is_stream() const { return header_.is_stream; }
  [[nodiscard]] Progress progress() const;
  [[nodiscard]] Condition condition() const;

 private:
  /// One file. A directory has one for each of perf's threads.
  struct Part {
    std::unique_ptr<RecordSource> source;
    std::uint64_t newest_time = 0;
    bool ended = false;
  };

  /// The next record of a part that is not metadata; empty at its end.
  format::Bytes next(Part& part);
  void name_events();
  /// Gives some records and their times to `visit`, or returns false at the end. It always reads
  /// the part that is furthest behind in time, so that few records wait to be sorted.
  bool take_turn(auto&& visit);
  void announce_metadata();
  void finish_sorting();

  std::string name_;
  format::Metadata metadata_;
  format::Schema schema_{metadata_.events};
  FileHeader header_;
  stream::BlockPool pool_;
  std::vector<Part> parts_;
  stream::Consumer* consumer_ = nullptr;
  std::optional<stream::OrderedStream> stream_;
  decode::LossPlacement placement_{metadata_};
  /// While this is set, an exception is the consumer's and not the file's.
  bool is_consuming_ = false;
  bool keeps_file_order_ = false;
  bool metadata_changed_ = true;
  std::uint64_t metadata_bytes_ = 0;
  std::uint64_t undeclared_records_ = 0;
  unsigned trailing_rounds_ = 0;
};

}  // namespace collect::perfdata
