#include "perfdata/recording.h"

#include <collect/error.h>
#include <collect/records.h>
#include <gtest/gtest.h>
#include <zstd.h>

#include <algorithm>
#include <random>

#include "support/made_up_recording.h"

namespace collect::perfdata {
namespace {

using test::MadeUpRecording;
using Times = std::vector<std::uint64_t>;

struct Reading {
  Times times;
  ReadResult result;
  std::optional<Error> error;
};

Reading read_all(format::Bytes bytes) {
  Reading reading;
  try {
    reading.result = read_recording(
        test::MemoryFile(bytes).path(),
        {.on_sample = [&](const Sample& each) { reading.times.push_back(each.time); }});
  } catch (const Error& error) {
    reading.error = error;
  }
  return reading;
}

/// As perf does, it lets one zstd stream run through compressed records that end anywhere.
format::Buffer compressed(format::Bytes records, std::size_t piece_bytes) {
  format::Buffer frame(::ZSTD_compressBound(records.size()));
  frame.resize(::ZSTD_compress(frame.data(), frame.size(), records.data(), records.size(), 1));
  format::Buffer out;
  for (format::Bytes rest = frame; !rest.empty();) {
    const format::Bytes piece = rest.first(std::min(rest.size(), piece_bytes));
    format::append_record(out, format::kCompressed, 0, [&](auto& body) { body.bytes(piece); });
    rest = rest.subspan(piece.size());
  }
  return out;
}

/// Samples of two events and CPUs, with stacks of several lengths, in rounds. Each comes later
/// than the one before it.
MadeUpRecording random_recording(unsigned seed, bool compress, Times& times) {
  std::mt19937 random(seed);
  MadeUpRecording recording(2, PERF_SAMPLE_CALLCHAIN);
  format::Buffer all;
  for (int round = 0; round < 3; ++round) {
    for (int i = 0; i < 3; ++i) {
      times.push_back((times.empty() ? 1 : times.back()) + 1 + random() % 100);
      const MadeUpRecording::At at{times.back(), static_cast<int>(random() % 2), 100, random() % 2};
      random() % 2 == 0 ? recording.sample(at, {0}) : recording.sample(at, {2, random(), random()});
    }
    const format::Buffer records = recording.take_records();
    format::Encoder(all).bytes(compress ? compressed(records, 50) : records);
    format::Encoder(all).bytes(format::round_marker());
  }
  recording.add_encoded(all);
  return recording;
}

TEST(Recording, StreamsAndFilesGiveTheirMetadataAndSamplesInTimeOrder) {
  MadeUpRecording made(2);
  made.metadata.host_name = "somewhere";
  made.samples({10, 0}, 30);
  made.end_round();
  made.samples({15, 1, 100, 1}, 35);
  for (const format::Buffer& bytes : {made.stream(), made.file()}) {
    const Reading reading = read_all(bytes);
    EXPECT_EQ(reading.times, (Times{10, 15, 20, 25, 30, 35}));
    EXPECT_EQ(reading.result.event_names, (std::vector<std::string>{"event0", "event1"}));
    EXPECT_TRUE(reading.result.finished && reading.result.warnings.empty());

    Recording recording(test::MemoryFile(bytes).path(), true);
    std::size_t samples = 0;
    recording.for_each_record([&](format::Bytes record) {
      samples += format::header_of(record).type == PERF_RECORD_SAMPLE ? 1U : 0U;
    });
    EXPECT_EQ(samples, 6U);
    EXPECT_EQ(recording.is_stream(), bytes == made.stream());
    EXPECT_EQ(recording.metadata().host_name, "somewhere");
    EXPECT_EQ(recording.metadata().events.at(1).ids, made.metadata.events[1].ids);
  }
}

TEST(Recording, RecordsThatStraddleBlocksAreWhole) {
  MadeUpRecording made;
  const std::uint64_t count = 2 * stream::BlockPool::kBlockBytes / 48 + 1;
  made.samples({10}, 10 * count);
  const format::Buffer records = made.take_records();
  for (const format::Buffer& data : {records, compressed(records, 60'001)}) {
    made.add_encoded(data);
    const Times times = read_all(made.stream()).times;
    ASSERT_EQ(times.size(), count);
    EXPECT_EQ(times.back(), 10 * count);
    std::ignore = made.take_records();
  }
}

TEST(Recording, AnyCutReadsAsAPrefix) {
  for (const unsigned seed : {1U, 2U, 3U}) {
    Times all;
    const MadeUpRecording made = random_recording(seed, seed == 2, all);
    const format::Buffer bytes = seed == 3 ? made.file() : made.stream();
    const std::size_t preamble = format::encode_stream_preamble(made.metadata).size();
    const std::size_t made_size = made.stream().size();
    std::size_t most = 0;
    // Every byte of the records, and some of the descriptions around them.
    for (std::size_t cut = 0; cut < bytes.size();
         cut += cut < preamble || cut > made_size ? 13U : 1U) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", cut at " << cut);
      const Reading reading = read_all(format::Bytes(bytes).first(cut));
      ASSERT_TRUE(!reading.error || cut < preamble) << reading.error->what();
      ASSERT_GE(reading.times.size(), most);
      most = reading.times.size();
      ASSERT_TRUE(most <= all.size() &&
                  std::equal(reading.times.begin(), reading.times.end(), all.begin()));
      if (cut >= preamble && most < all.size()) {
        ASSERT_FALSE(reading.result.finished || reading.result.warnings.empty());
      }
    }
    EXPECT_EQ(most, all.size());
  }
}

TEST(Recording, DamageGivesAllBeforeItAndThenAnErrorOfThatKind) {
  MadeUpRecording made;
  made.samples({10}, 20);
  format::Buffer bad;
  format::Encoder(bad).raw(perf_event_header{PERF_RECORD_SAMPLE, 1, 4});
  made.add_encoded(bad);
  made.sample({30});
  const Reading reading = read_all(made.file());
  EXPECT_EQ(reading.times, (Times{10, 20}));
  EXPECT_EQ(reading.error.value_or(Error("none")).kind(), ErrorKind::damaged);
}

TEST(Recording, ASecondRecordingAfterTheFirstIsRefused) {
  MadeUpRecording made;
  made.samples({10}, 20);
  for (const format::Buffer& first : {made.stream(), made.file()}) {
    for (const format::Buffer& second : {made.stream(), made.file()}) {
      format::Buffer both = first;
      format::Encoder(both).bytes(second);
      const Reading reading = read_all(both);
      EXPECT_EQ(reading.times, (Times{10, 20}));
      EXPECT_TRUE(std::string(reading.error.value_or(Error("none")).what())
                      .ends_with("a second recording at offset " + std::to_string(first.size())));
    }
  }
}

}  // namespace
}  // namespace collect::perfdata
