#include "perfdata/recording.h"

#include <cassert>

#include "stream/read_ahead.h"

namespace collect::perfdata {

Recording::Recording(const std::vector<std::string>& paths, bool any_owner) {
  if (paths.size() == 1) {
    file_ = std::make_unique<RecordingFile>(paths.front(), any_owner);
  } else {
    merger_ = std::make_unique<FileMerger>(paths, any_owner);
  }
}

void Recording::for_each_record(const std::function<void(format::Bytes)>& visit) {
  assert(file_);
  do {
    if (on_progress) on_progress(file_->progress());
  } while (file_->read_more(visit));
}

stream::OrderedStream::Statistics Recording::replay(stream::Consumer& consumer,
                                                    std::size_t cap_bytes) {
  // For a small file, a second thread would not pay for its start.
  constexpr std::uint64_t kLargeFile = 4 << 20;
  const Progress start = file_ ? file_->progress() : merger_->progress();
  if (is_stream() || start.size < kLargeFile) return sort_into(consumer, cap_bytes);
  stream::OrderedStream::Statistics statistics;
  stream::read_ahead([&](stream::Consumer& ahead) { statistics = sort_into(ahead, cap_bytes); },
                     consumer);
  return statistics;
}

const format::Metadata& Recording::describe() {
  struct Described {};
  struct StopAtBegin final : stream::Consumer {
    void begin(const format::Metadata& /*metadata*/, const format::Schema& /*schema*/) override {
      throw Described{};
    }
    void take(format::Bytes /*record*/) override {}
  };
  try {
    StopAtBegin consumer;
    if (file_) file_->keep_file_order();
    sort_into(consumer, stream::OrderedStream::kDefaultCapBytes);
  } catch (const Described&) {
    // The records are not needed.
  }
  return metadata();
}

stream::OrderedStream::Statistics Recording::sort_into(stream::Consumer& consumer,
                                                       std::size_t cap_bytes) {
  const auto run = [&](auto& source) {
    source.start_sorting(consumer, cap_bytes);
    do {
      if (on_progress) on_progress(source.progress());
    } while (source.sort_more());
    return source.statistics();
  };
  return file_ ? run(*file_) : run(*merger_);
}

}  // namespace collect::perfdata
