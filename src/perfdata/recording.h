#pragma once

#include <memory>

#include "perfdata/file_header.h"
#include "stream/consumer.h"
#include "stream/ordered_stream.h"

namespace collect::perfdata {

/// A perf.data from any recorder: a file, a stream, or the directory of `perf record --threads`.
/// Call `for_each_record` or `replay`, once, since a pipe cannot be read twice. Consumers and
/// visitors run on the caller's thread.
class Recording {
 public:
  /// In bytes. The size is 0 for a pipe.
  struct Progress {
    std::uint64_t done = 0;
    std::uint64_t size = 0;
  };

  /// "-" is standard input. Unless `any_owner`, it must belong to this user or root, as in perf.
  Recording(const std::string& path, bool any_owner);

  /// Gives `visit` each record in file order, except for those that go into the metadata.
  void for_each_record(const std::function<void(format::Bytes)>& visit);
  /// Gives `consumer` the kernel's records in time order. At damage it gives all that came before,
  /// and then throws.
  stream::OrderedStream::Statistics replay(
      stream::Consumer& consumer, std::size_t cap_bytes = stream::OrderedStream::kDefaultCapBytes);

  /// A stream's metadata is complete only once the stream has been read.
  [[nodiscard]] const format::Metadata& metadata() const { return metadata_; }
  [[nodiscard]] bool is_stream() const { return header_.is_stream; }

  /// Call these after the records have been read.
  [[nodiscard]] bool finished() const;
  [[nodiscard]] bool was_compressed() const;
  [[nodiscard]] std::vector<std::string> warnings() const;

  /// Called every thousand records or so, perhaps on another thread.
  std::function<void(Progress)> on_progress;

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
  [[nodiscard]] Progress progress() const;
  /// Gives each record and its time to `visit`. It always reads the part that is furthest behind in
  /// time, so that few records wait to be sorted.
  void walk(auto&& visit);
  stream::OrderedStream::Statistics sort_into(stream::Consumer& consumer, std::size_t cap_bytes);

  std::string name_;
  format::Metadata metadata_;
  format::Schema schema_{metadata_.events};
  FileHeader header_;
  stream::BlockPool pool_;
  std::vector<Part> parts_;
  std::function<void()> before_metadata_changes_;
  bool metadata_changed_ = true;
  std::uint64_t metadata_bytes_ = 0;
  std::uint64_t undeclared_records_ = 0;
  unsigned trailing_rounds_ = 0;
};

}  // namespace collect::perfdata
