#pragma once

#include <sys/resource.h>

#include <csignal>
#include <random>
#include <string>
#include <vector>

#include "capture/sink.h"
#include "event/configure.h"
#include "format/metadata.h"
#include "format/stable_ids.h"
#include "os/files.h"
#include "perfdata/recording.h"
#include "support/fake_ring.h"

// What the tests of the output's units share. Samples are numbered by their times.
namespace collect::test {

/// One sampling event and the event for process records, on two CPUs.
struct MadeUpRun {
  MadeUpRun() {
    event::configure(events, {}, {}, {});
    for (std::size_t i = 0; i < events.size(); ++i) {
      metadata.events.push_back({events[i].name, events[i].attr});
      for (const Cpu cpu : {Cpu{0}, Cpu{1}}) metadata.events[i].ids[ids.id(i, cpu)] = cpu;
    }
  }

  event::Events events{{"samples"}};
  format::StableIds ids{2, 2};
  format::Metadata metadata;
};

/// The id of the samples, and of the process records, on CPU 0.
inline constexpr std::uint64_t kSampleId = 1;
inline constexpr std::uint64_t kProcessId = 4;

/// Appends the samples from `first` on, and counts them.
inline void fill(capture::Batch& batch, std::uint64_t first, std::uint64_t count) {
  for (std::uint64_t time = first; time < first + count; ++time) {
    const format::Buffer record = sample(kSampleId, 7, time);
    std::copy(record.begin(), record.end(), batch.room().begin());
    batch.used += record.size();
  }
  batch.counts.push_back({kSampleId, count});
}

inline std::vector<std::uint64_t> numbers(std::uint64_t first, std::uint64_t count) {
  std::vector<std::uint64_t> all(count);
  for (std::uint64_t& each : all) each = first++;
  return all;
}

inline std::vector<std::uint64_t> sample_times(const std::string& path) {
  std::vector<std::uint64_t> times;
  perfdata::Recording(path, true).for_each_record([&](format::Bytes record) {
    if (format::header_of(record).type != PERF_RECORD_SAMPLE) return;
    times.push_back(format::Layout(0).stamp_of(record).time);
  });
  return times;
}

inline std::string contents(const std::string& path) {
  return os::read_file(path).value_or("(unreadable)");
}

inline std::string random_text(std::mt19937_64& random, std::size_t size) {
  std::string text(size + 8, '\0');
  for (std::size_t at = 0; at < size; at += 8) {
    format::store(reinterpret_cast<std::byte*>(&text[at]), random());
  }
  text.resize(size);
  return text;
}

/// Makes the kernel cut a write short at this offset, and fail the next with EFBIG.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() {
    ::setrlimit(RLIMIT_FSIZE, &before_);
    static_cast<void>(std::signal(SIGXFSZ, handler_));
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

}  // namespace collect::test
