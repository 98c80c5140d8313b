#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <utility>

#include "format/container.h"
#include "format/process_records.h"
#include "os/fd.h"
#include "os/files.h"

namespace collect::test {

/// Writes a perf.data in memory, record by record, for the tests of its readers. Each event has
/// one id for each of two CPUs.
class MadeUpRecording {
 public:
  static constexpr Pid kPid{100};

  /// Change `metadata` before taking the bytes, but not its events' ids and sample types.
  explicit MadeUpRecording(std::size_t events = 1, std::uint64_t also_sampled = 0)
      : sample_type_(format::Layout::kAlwaysSampled | PERF_SAMPLE_CPU | also_sampled) {
    metadata.writer_version = "collect 0";
    for (std::size_t i = 0; i < events; ++i) {
      format::EventDescription event{"event" + std::to_string(i)};
      event.attr.size = sizeof event.attr;
      event.attr.type = PERF_TYPE_SOFTWARE;
      event.attr.sample_period = 1;
      event.attr.sample_type = sample_type_;
      event.attr.sample_id_all = 1;
      event.ids = {{id(i, 0), Cpu{0}}, {id(i, 1), Cpu{1}}};
      metadata.events.push_back(event);
    }
  }

  /// Who writes a record, and when.
  struct At {
    std::uint64_t time = 0;
    int cpu = 0;
    int tid = 100;
    std::size_t event = 0;
  };
  using Words = std::initializer_list<std::uint64_t>;

  /// `rest` follows the CPU, as `also_sampled` asks.
  void sample(At at, Words rest = {}, unsigned misc = PERF_RECORD_MISC_USER) {
    format::append_record(records_, PERF_RECORD_SAMPLE, misc, [&](format::Encoder& out) {
      out.u64(id(at.event, at.cpu)).u64(0x1000).raw(kPid).u32(at.tid).u64(at.time).u64(at.cpu);
      for (const std::uint64_t word : rest) out.u64(word);
    });
  }
  /// One sample at each multiple of 10 ns, from `at.time` to `last`.
  void samples(At at, std::uint64_t last) {
    for (; at.time <= last; at.time += 10) sample(at);
  }
  /// Any other record of the kernel's.
  void record(std::uint32_t type, At at, Words body, unsigned misc = 0) {
    format::append_record(records_, type, misc, [&](format::Encoder& out) {
      for (const std::uint64_t word : body) out.u64(word);
      out.raw(kPid).u32(at.tid).u64(at.time).u64(at.cpu).u64(id(at.event, at.cpu));
    });
  }
  void lost(At at, std::uint64_t count) {
    record(PERF_RECORD_LOST, at, {id(at.event, at.cpu), count});
  }
  void lost_samples(At at, std::uint64_t count, unsigned misc = 0) {
    record(PERF_RECORD_LOST_SAMPLES, at, {count}, misc);
  }
  void exit(At at) {
    const std::uint64_t both = 0x1'0000'0001;
    record(PERF_RECORD_EXIT, at, {100 * both, static_cast<unsigned>(at.tid) * both, at.time});
  }
  /// A `format::Comm`, `Fork` or `Mmap`.
  void add(const auto& process_record, std::uint64_t time = 0) {
    format::SynthesizedRecords out{format::Layout(sample_type_)};
    out.add(process_record, time);
    add_encoded(out.records());
  }
  void add_encoded(format::Bytes records) { format::Encoder(records_).bytes(records); }
  void end_round() { add_encoded(format::round_marker()); }

  [[nodiscard]] format::Buffer stream() const {
    format::Buffer bytes = format::encode_stream_preamble(metadata);
    format::Encoder out(bytes);
    out.bytes(format::encode_id_index(metadata)).bytes(records_);
    for (unsigned i = 0; i < format::kClosingRounds; ++i) out.bytes(format::round_marker());
    return bytes;
  }
  [[nodiscard]] format::Buffer file() const {
    format::Buffer bytes = stream();
    const auto ends = format::encode_file_ends(
        metadata, {}, format::encode_stream_preamble(metadata).size(), bytes.size());
    std::copy(ends.header.begin(), ends.header.end(), bytes.begin());
    format::Encoder(bytes).bytes(ends.tail);
    return bytes;
  }
  [[nodiscard]] format::Buffer take_records() { return std::exchange(records_, {}); }

  format::Metadata metadata;

 private:
  static std::uint64_t id(std::size_t event, int cpu) {
    return 1 + 2 * event + static_cast<unsigned>(cpu);
  }

  std::uint64_t sample_type_;
  format::Buffer records_;
};

/// Gives bytes a path, for as long as it lives.
class MemoryFile {
 public:
  explicit MemoryFile(format::Bytes bytes = {}) { os::write_all(fd_.get(), bytes); }

  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] std::string path() const { return os::path_of(fd_.get()); }

 private:
  os::Fd fd_{::memfd_create("test", MFD_CLOEXEC)};
};

}  // namespace collect::test
