#include "record/snapshots.h"

namespace collect::record {

void Snapshots::flush_readers() {
  readers_.on_each([](capture::Reader& reader) { reader.flush(); });
}

void Snapshots::rotate(sinks::Rotator& rotator) {
  // The samples from before the request belong in the file that ends.
  flush_readers();
  writer_.post([&] { rotator.hold(); }).get();
  flush_readers();
  writer_.post([&] { rotator.rotate(); }).get();
}

void Snapshots::dump(bool last) {
  readers_.on_each([](capture::Reader& reader) { reader.take_snapshot(); });
  flush_readers();
  writer_.post([this, last] { sink_.begin_dump(last); }).get();
  readers_.on_each([](capture::Reader& reader) { reader.send_snapshot(); });
  if (!last) writer_.post([this] { sink_.end_dump(); }).get();
}

void Snapshots::trim_history() {
  std::size_t ended = 0;
  writer_.post([&] { ended = sink_.tasks()->table().history_size(); }).get();
  if (ended < history_limit_) return;
  std::mutex mutex;
  std::unordered_set<Tid> sampled;
  readers_.on_each([&](capture::Reader& reader) {
    std::unordered_set<Tid> own;
    reader.find_sampled_threads(own);
    const std::scoped_lock lock(mutex);
    sampled.merge(own);
  });
  writer_
      .post([&] {
        sink_.tasks()->table().forget_history(ended, sampled);
        history_limit_ = kUsualHistory + sink_.tasks()->table().history_size() * 5 / 4;
      })
      .get();
}

}  // namespace collect::record
