// What is encoded must decode to the same, for inputs drawn from fixed seeds.

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <fstream>

#include "format/compression.h"
#include "format/container.h"
#include "format/features.h"
#include "format/process_records.h"
#include "support/made_up_run.h"
#include "support/temp_dir.h"

namespace collect::format {
namespace {

class EncodingTest : public testing::TestWithParam<int> {
 protected:
  std::uint64_t below(std::uint64_t limit) { return random() % limit; }
  std::uint32_t word() { return static_cast<std::uint32_t>(random()); }
  int task() { return static_cast<int>(below(1 << 22)); }
  /// Any bytes but NUL.
  std::string text(std::size_t longest) {
    std::string drawn = test::random_text(random, 1 + below(longest));
    std::replace(drawn.begin(), drawn.end(), '\0', ' ');
    return drawn;
  }

  Metadata draw_metadata() {
    Metadata metadata = test::MadeUpRun().metadata;
    for (EventDescription& event : metadata.events) event.name = text(200);
    metadata.events[0].attr.config2 = below(2) * random();
    metadata.host_name = text(64);
    metadata.kernel_release = text(64);
    metadata.cpu_model = text(200);
    metadata.cpus_available = 2;
    metadata.memory_kib = random();
    metadata.command_line = {text(100), text(100)};
    metadata.pmu_types = {{text(20), word()}};
    metadata.groups = {{text(20), 0, 2}};
    metadata.clock = ClockReference{1, 1, random(), random()};
    metadata.compression_level = 1;
    if (below(2) == 0) metadata.tracing = {4096, text(99), text(99), {{"sched", {text(999)}}}, ""};
    return metadata;
  }

  /// Samples from time 1 on, some of them in frames. Notes the number of samples at each record's
  /// end.
  void append_samples(Buffer& file, std::map<std::size_t, std::uint64_t>& samples_by_end) {
    Compressor compressor(1);
    Buffer frame(Compressor::kMaxInputBytes);
    std::uint64_t samples = 0;
    for (int part = 0; part < 12; ++part) {
      if (below(2) == 0) {
        Encoder(file).bytes(test::sample(test::kSampleId, 7, ++samples, 40 + 8 * below(9)));
      } else {
        for (auto i = 20 + below(20); i > 0; --i) {
          compressor.add(test::sample(test::kSampleId, 7, ++samples));
        }
        Encoder(file).bytes(Bytes(frame).first(compressor.seal(frame)));
      }
      samples_by_end[file.size()] = samples;
      if (below(3) == 0) Encoder(file).bytes(round_marker());
    }
  }

  const std::string& save(Bytes bytes) {
    ::unlink(path.c_str());
    std::ofstream(path).write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    return path;
  }

  void expect_metadata(const Metadata& wanted) {
    perfdata::Recording recording(path, true);
    recording.for_each_record([](Bytes) {});
    const Metadata& read = recording.metadata();
    ASSERT_EQ(read.events.size(), wanted.events.size());
    for (std::size_t i = 0; i < read.events.size(); ++i) {
      perf_event_attr attr = read.events[i].attr;
      attr.size = wanted.events[i].attr.size;
      EXPECT_EQ(std::memcmp(&attr, &wanted.events[i].attr, sizeof attr), 0);
      EXPECT_EQ(read.events[i].name, wanted.events[i].name);
      EXPECT_EQ(read.events[i].ids, wanted.events[i].ids);
    }
    const auto facts = [](const Metadata& of) {
      const TracingData tracing = of.tracing.value_or(TracingData());
      return std::tuple(of.host_name, of.kernel_release, of.cpu_model, of.memory_kib, of.pmu_types,
                        of.command_line, of.groups.at(0).name, of.compression_level,
                        of.clock.value_or(ClockReference()).wall_ns, tracing.header_page);
    };
    EXPECT_EQ(facts(read), facts(wanted));
  }

  std::mt19937_64 random{static_cast<std::uint64_t>(GetParam())};
  test::TempDir directory;
  std::string path = directory.path() + "/perf.data";
};

TEST_P(EncodingTest, ProcessRecordsDecodeToWhatWasEncoded) {
  const Layout layout(below(2) * PERF_SAMPLE_CPU);
  const auto round_trip = [&]<class Record>(const Record& record) {
    const std::uint64_t time = random();
    SynthesizedRecords out(layout);
    out.add(record, time);
    // A kernel map is written as an MMAP and then as an MMAP2.
    Bytes last = out.records();
    if (header_of(last).type == PERF_RECORD_MMAP) last = last.subspan(header_of(last).size);
    EXPECT_EQ(header_of(last).size, last.size());
    EXPECT_EQ(last.size() % 8, 0U);
    EXPECT_EQ(layout.stamp_of(last).time, time);
    EXPECT_FALSE(decode_process_record(last.first(kHeaderBytes + 4)));
    return std::get<Record>(decode_process_record(last).value_or(Exit()));
  };
  for (int i = 0; i < 50; ++i) {
    const Comm comm{Pid{task()}, Tid{task()}, text(15), below(2) == 0};
    const auto of_comm = [](const Comm& c) { return std::tuple(c.pid, c.tid, c.name, c.exec); };
    EXPECT_EQ(of_comm(round_trip(comm)), of_comm(comm));

    const Fork fork{Pid{task()}, Pid{task()}, Tid{task()}, Tid{task()}};
    const auto of_fork = [](Fork f) {
      return std::tuple(f.pid, f.parent_pid, f.tid, f.parent_tid);
    };
    EXPECT_EQ(of_fork(round_trip(fork)), of_fork(fork));

    Mmap mmap{Pid{task()}, Tid{task()}, random(), random(), random()};
    if (below(2) == 0) mmap.build_id = test::random_text(random, 1 + below(kMaxBuildIdBytes));
    if (mmap.build_id.empty()) mmap.inode = random();
    mmap.protection = word();
    mmap.path = text(4095);
    mmap.kernel = below(2) == 0;
    const auto of_mmap = [](const Mmap& m) {
      return std::tuple(m.pid, m.tid, m.start, m.length, m.offset, m.build_id, m.inode,
                        m.protection, m.path, m.kernel);
    };
    EXPECT_EQ(of_mmap(round_trip(mmap)), of_mmap(mmap));

    const KernelSymbol symbol{random(), word(), 1, below(2) == 0, text(127)};
    const auto of_symbol = [](const KernelSymbol& s) {
      return std::tuple(s.address, s.length, s.type, s.removed, s.name);
    };
    EXPECT_EQ(of_symbol(round_trip(symbol)), of_symbol(symbol));
  }
}

TEST_P(EncodingTest, AStreamAndTheFileMadeFromItReadTheSame) {
  const Metadata metadata = draw_metadata();
  Buffer file = encode_stream_preamble(metadata);
  const std::size_t data_start = file.size();
  EXPECT_EQ(data_start % 8, 0U);
  Encoder(file).bytes(encode_id_index(metadata));
  std::map<std::size_t, std::uint64_t> samples_by_end;
  append_samples(file, samples_by_end);
  const auto wanted = test::numbers(1, samples_by_end.rbegin()->second);
  EXPECT_EQ(test::sample_times(save(file)), wanted);
  expect_metadata(metadata);

  const FileEnds ends = encode_file_ends(metadata, {{"/bin/a", {"id"}}}, data_start, file.size());
  Encoder(file).bytes(ends.tail);
  std::copy(ends.header.begin(), ends.header.end(), file.begin());
  EXPECT_EQ(test::sample_times(save(file)), wanted);
  expect_metadata(metadata);
  EXPECT_EQ(perfdata::Recording(path, true).metadata().build_ids.at("/bin/a").bytes, "id");
}

TEST_P(EncodingTest, AnyCutOfAStreamReadsAsItsWholeRecords) {
  Buffer file = encode_stream_preamble(draw_metadata());
  const std::size_t data_start = file.size();
  std::map<std::size_t, std::uint64_t> samples_by_end{{0, 0}};
  append_samples(file, samples_by_end);
  save(file);
  // Each seed takes a different eighth of the offsets.
  for (auto cut = file.size() - static_cast<std::size_t>(GetParam()); cut >= data_start; cut -= 8) {
    ASSERT_EQ(::truncate(path.c_str(), static_cast<off_t>(cut)), 0);
    const std::uint64_t whole = std::prev(samples_by_end.upper_bound(cut))->second;
    ASSERT_EQ(test::sample_times(path), test::numbers(1, whole)) << "cut at " << cut;
  }
}

TEST_P(EncodingTest, RecordsThatDoNotShrinkStayAsTheyAre) {
  Buffer record;
  append_record(record, PERF_RECORD_SAMPLE, 0, [&](Encoder& out) {
    out.bytes(bytes_of(test::random_text(random, kMaxRecordBytes - kHeaderBytes - 8 * below(99))));
  });
  Compressor compressor(1);
  compressor.add(record);
  Buffer out(record.size());
  EXPECT_EQ(compressor.seal(out), record.size());
  EXPECT_EQ(out, record);
  EXPECT_EQ(compressor.seal(out), 0U) << "perf refuses an empty frame";
}

INSTANTIATE_TEST_SUITE_P(Seeds, EncodingTest, testing::Range(0, 8));

TEST(StoredAttrs, TakeTheSmallestReleasedSizeThatHoldsEveryEvent) {
  std::vector<EventDescription> events(2);
  events[0].attr.size = sizeof(perf_event_attr);
  EXPECT_EQ(stored_attr_bytes(events), 64U);
  events[1].attr.clockid = 1;
  EXPECT_EQ(stored_attr_bytes(events), 96U);
  events[0].attr.sample_max_stack = 1;
  EXPECT_EQ(stored_attr_bytes(events), 112U);
  events[1].attr.sig_data = 1ULL << 63;
  EXPECT_EQ(stored_attr_bytes(events), 128U);
}

TEST(Rounds, ARecordIsReleasedByTheSecondMarkerAfterIt) {
  RoundHorizon horizon;
  PendingRoundMarkers markers;
  horizon.add_record(20);
  markers.add_records();
  EXPECT_TRUE(markers.take());
  EXPECT_EQ(horizon.end_round(), 0U);
  EXPECT_TRUE(markers.take());
  EXPECT_EQ(horizon.end_round(), 20U);
  EXPECT_FALSE(markers.take());
}

}  // namespace
}  // namespace collect::format
