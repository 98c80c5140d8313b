// The stages after the writer, from batches to files, with the test as the writer's thread.

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>

#include "format/process_records.h"
#include "os/units.h"
#include "record/sink_chain.h"
#include "support/made_up_run.h"
#include "support/temp_dir.h"

namespace collect::sinks {
namespace {

namespace fs = std::filesystem;
using test::numbers;
using test::sample_times;

class SinksTest : public testing::Test {
 protected:
  SinksTest() { options.output.path = path; }

  void start(bool ordered = false) {
    run.metadata.compression_level = options.output.compression_level;
    pipeline = std::make_unique<capture::Pipeline>(
        capture::CaptureConfig{run.events, run.ids, 1, 4 * kMiB, ordered, options.max_bytes},
        requests);
    chain = std::make_unique<record::SinkChain>(options, plan, run.metadata, *pipeline, notes);
    if (chain->files() != nullptr) chain->files()->publish();
  }

  capture::Batch& acquire(capture::Batch::Kind kind) {
    capture::Batch* batch = pipeline->queues.acquire(kind);
    if (batch == nullptr) throw std::logic_error("the batches were not given back");
    return *batch;
  }
  void write(capture::Batch& batch) {
    batch.receipts.push_back(pipeline->ledger.issue(batch.counts.at(0)));
    chain->entrance().write(capture::BatchPtr(&batch, {&pipeline->queues}));
  }
  void write_samples(std::uint64_t count) {
    capture::Batch& batch = acquire(capture::Batch::Kind::samples);
    test::fill(batch, generated + 1, count);
    generated += count;
    write(batch);
  }
  void write_names(const std::string& name, std::uint64_t count) {
    format::SynthesizedRecords comm(pipeline->config.layout);
    comm.add(format::Comm{Pid{7}, Tid{7}, name}, generated + 1);
    capture::Batch& batch = acquire(capture::Batch::Kind::process_records);
    for (std::uint64_t i = 0; i < count; ++i) {
      std::ranges::copy(comm.records(), batch.room().begin());
      batch.used += comm.records().size();
      format::store(&batch.storage[batch.used - 8], test::kProcessId);
    }
    batch.counts.push_back({test::kProcessId, count});
    write(batch);
  }

  /// Writes batches and finishes, as the writer would. Returns the error that ended the run.
  std::optional<Error> record(int batches, std::uint64_t samples_each) {
    try {
      for (int i = 0; i < batches; ++i) {
        write_samples(samples_each);
        chain->entrance().end_round();
        if (i % 4 == 0) chain->entrance().idle();
        history.emplace_back(counts().recorded, pipeline->ledger.output_bytes());
      }
      chain->entrance().finish();
    } catch (const Error& error) {
      chain->entrance().abandon();
      return error;
    }
    return std::nullopt;
  }

  Summary report() {
    Summary summary;
    chain->files()->report(summary);
    return summary;
  }
  [[nodiscard]] Counts counts() const { return pipeline->ledger.counts(test::kSampleId); }

  test::TempDir directory;
  std::string path = directory.path() + "/perf.data";
  test::MadeUpRun run;
  Options options;
  RunPlan plan;
  os::Notes notes;
  os::EventFd wakeup;
  capture::Requests requests{wakeup};
  std::unique_ptr<capture::Pipeline> pipeline;
  std::unique_ptr<record::SinkChain> chain;
  std::uint64_t generated = 0;
  /// The samples recorded and the bytes written, after each batch.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> history;
};

/// The parameter is a seed, whose low bits also choose the way that the records take.
class FailingOutputTest : public SinksTest, public testing::WithParamInterface<unsigned> {};

TEST_P(FailingOutputTest, RecordedIsExactlyWhatTheFileHoldsAndNeverFalls) {
  std::mt19937_64 random(GetParam());
  options.output.compression_level = GetParam() % 3 == 2 ? 1 : 0;
  start(GetParam() % 3 != 0);
  std::optional<Error> error;
  {
    const std::uint64_t span = options.output.compression_level != 0 ? 4000 : 150'000;
    const test::FileSizeLimit limited(fs::file_size(path) + random() % span);
    error = record(40, 100);
  }
  EXPECT_EQ(error.value_or(Error("")).error_number(), EFBIG);
  EXPECT_EQ(sample_times(path), numbers(1, counts().recorded));
  EXPECT_EQ(counts().recorded + counts().lost_in_output, generated);
  EXPECT_EQ(pipeline->ledger.output_bytes(), fs::file_size(path));
  history.emplace_back(counts().recorded, pipeline->ledger.output_bytes());
  for (std::size_t i = 1; i < history.size(); ++i) {
    EXPECT_GE(history[i].first, history[i - 1].first);
    EXPECT_GE(history[i].second, history[i - 1].second);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, FailingOutputTest, testing::Range(0U, 12U));

TEST_F(SinksTest, AFileIsReadableWhileItIsWrittenAndFinishedAtTheEnd) {
  start();
  write_samples(10);
  EXPECT_EQ(counts().recorded, 0U);
  chain->entrance().idle();
  EXPECT_EQ(counts().recorded, 10U);
  EXPECT_EQ(sample_times(path), numbers(1, 10));
  EXPECT_FALSE(record(3, 1000));
  EXPECT_FALSE(perfdata::Recording(path, true).is_stream());
  EXPECT_EQ(sample_times(path), numbers(1, 3010));
  EXPECT_EQ(counts().recorded, 3010U);
  EXPECT_EQ(pipeline->ledger.output_bytes(), fs::file_size(path));
}

TEST_F(SinksTest, OrderedRecordsAreCompressedInWholeFrames) {
  options.output.compression_level = 1;
  start(true);
  EXPECT_FALSE(record(8, 1500));
  EXPECT_EQ(sample_times(path), numbers(1, 12'000));
  EXPECT_EQ(counts().recorded, 12'000U);
  EXPECT_LT(fs::file_size(path), 12'000U * 10);
}

TEST_F(SinksTest, OrderedSamplesPastTheSizeLimitAreNeitherRecordedNorLost) {
  options.max_bytes = 4000;
  start(true);
  EXPECT_FALSE(record(3, 70));
  EXPECT_TRUE(requests.stopping());
  EXPECT_EQ(sample_times(path), numbers(1, 100));
  EXPECT_EQ(counts().recorded, 100U);
  EXPECT_EQ(counts().lost(), 0U);
}

TEST_F(SinksTest, AConsumerThatThrowsLeavesAFinishedFileAndExactCounts) {
  struct Failing final : stream::Consumer {
    void begin(const format::Metadata&, const format::Schema&) override {}
    void take(format::Bytes) override {
      if (++taken == 2500) throw Error("enough");
    }
    int taken = 0;
  } consumer;
  plan.consumer = &consumer;
  start(true);
  EXPECT_TRUE(record(9, 500));
  EXPECT_FALSE(perfdata::Recording(path, true).is_stream());
  EXPECT_GT(counts().recorded, 0U);
  EXPECT_EQ(sample_times(path), numbers(1, counts().recorded));
  EXPECT_EQ(counts().recorded + counts().lost_in_output, generated);
}

TEST_F(SinksTest, AFullFileTakesProcessRecordsButNoSamplesUntilItIsRotated) {
  options.output.rotation.emplace().bytes = 4000;
  start();
  write_samples(100);
  EXPECT_FALSE(requests.take_snapshot());
  write_samples(100);
  write_samples(50);
  EXPECT_TRUE(requests.take_snapshot());
  EXPECT_TRUE(chain->entrance().holds_batches());
  write_names("late-name", 1);
  chain->rotator()->rotate();
  EXPECT_FALSE(chain->entrance().holds_batches());
  chain->entrance().finish();

  const auto files = report().files;
  ASSERT_EQ(files.size(), 3U);
  EXPECT_EQ(sample_times(files[0]), numbers(1, 100));
  EXPECT_EQ(sample_times(files[1]), numbers(101, 100));
  EXPECT_EQ(sample_times(files[2]), numbers(201, 50));
  for (const std::string& file : files) {
    EXPECT_NE(test::contents(file).find("late-name"), std::string::npos);
  }
}

TEST_F(SinksTest, ProcessRecordsAloneFillAFile) {
  options.output.rotation.emplace().bytes = 4000;
  start();
  write_names("name", 50);
  EXPECT_FALSE(requests.take_snapshot());
  write_names("name", 50);
  EXPECT_TRUE(requests.take_snapshot());
}

TEST_F(SinksTest, TheSummaryHasOnlyTheFilesThatAreLeft) {
  options.output.rotation.emplace().max_files = 3;
  start();
  for (int i = 0; i < 4; ++i) {
    write_samples(10);
    chain->rotator()->rotate();
  }
  EXPECT_FALSE(record(1, 10));
  auto names = os::list_directory(directory.path());
  std::ranges::sort(names);
  ASSERT_EQ(names.size(), 3U);
  fs::remove(directory.path() + "/" + names[0]);

  const Summary summary = report();
  ASSERT_EQ(summary.files.size(), 2U);
  EXPECT_EQ(sample_times(summary.files[0]), numbers(31, 10));
  EXPECT_EQ(summary.file_bytes, fs::file_size(summary.files[0]) + fs::file_size(summary.files[1]));
}

TEST_F(SinksTest, SamplesThatAreHeldWhenARotationFailsAreLost) {
  options.output.rotation = Rotation{};
  start();
  write_samples(10);
  chain->rotator()->hold();
  write_samples(5);
  chain->entrance().abandon();
  EXPECT_EQ(counts().recorded, 10U);
  EXPECT_EQ(counts().lost_in_output, 5U);
}

TEST_F(SinksTest, ARotationKeepsItsSamplesWhenAnotherRecordingTakesItsName) {
  options.output.rotation = Rotation{};
  start();
  write_samples(10);
  fs::rename(path, path + ".moved");
  perfdata::Destination other(path);
  other.write(format::bytes_of("another's"));
  other.publish();
  chain->rotator()->rotate();
  EXPECT_FALSE(record(1, 5));

  const auto files = report().files;
  ASSERT_EQ(files.size(), 2U);
  EXPECT_EQ(files[0], fs::canonical(path + ".moved"));
  EXPECT_EQ(sample_times(files[0]), numbers(1, 10));
  EXPECT_EQ(sample_times(files[1]), numbers(11, 5));
  EXPECT_EQ(test::contents(path), "another's");
}

}  // namespace
}  // namespace collect::sinks
