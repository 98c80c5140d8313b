#include "record/snapshots.h"

#include <algorithm>
#include <mutex>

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

void Snapshots::begin_dump(bool last) {
  readers_.on_each([](capture::Reader& reader) { reader.take_snapshot(); });
  // After this, the writer has every process record that is older than a sample in the snapshots.
  flush_readers();
  const tasks::SampleTimes samples = find_sample_times();
  writer_.post([&] { sink_.begin_dump(last, samples); }).get();
  readers_.on_each([](capture::Reader& reader) { reader.send_snapshot(); });
}

std::string Snapshots::end_dump() {
  std::string path;
  writer_.post([&] { path = sink_.end_dump(); }).get();
  return path;
}

void Snapshots::trim_history() {
  tasks::TaskTracker& tracker = *sink_.tasks();
  std::size_t size = 0;
  std::uint64_t complete_until = 0;
  // The time is read before the rings are, so that every sample up to it is already in them.
  writer_
      .post([&] {
        size = tracker.table().history_size();
        complete_until = tracker.applied_until();
      })
      .get();
  if (size < history_limit_) return;
  const tasks::SampleTimes samples = find_sample_times();
  writer_
      .post([&] {
        tracker.table().forget_history(samples, complete_until);
        size = tracker.table().history_size();
      })
      .get();
  // Reading the rings costs by the sample, so large rings are read less often.
  history_limit_ = kUsualHistory + size + std::max(size / 4, samples.size() / 64);
}

tasks::SampleTimes Snapshots::find_sample_times() {
  std::mutex mutex;
  tasks::SampleTimes all;
  readers_.on_each([&](capture::Reader& reader) {
    tasks::SampleTimes own;
    reader.for_each_held_record(
        [&](const format::Stamp& stamp) { own.add(stamp.tid, stamp.time); });
    const std::scoped_lock lock(mutex);
    all.merge(own);
  });
  all.sort();
  return all;
}

}  // namespace collect::record
