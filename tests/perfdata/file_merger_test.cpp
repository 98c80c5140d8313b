#include <collect/error.h>
#include <gtest/gtest.h>

#include <list>

#include "decode/record_decoder.h"
#include "perfdata/recording.h"
#include "support/made_up_recording.h"

namespace collect::perfdata {
namespace {

using test::MadeUpRecording;
using Story = std::vector<std::string>;

/// Tells what the decoder finds in several files.
class MergedFiles final : public decode::RecordVisitor {
 public:
  void read(std::initializer_list<format::Buffer> contents) {
    std::list<test::MemoryFile> files;
    std::vector<std::string> paths;
    for (const format::Buffer& bytes : contents) paths.push_back(files.emplace_back(bytes).path());
    decode::RecordDecoder decoder(*this);
    Recording(paths, true).replay(decoder);
  }
  void on_sample(const decode::SampleView& view) override {
    story.push_back(std::to_string(view.sample.stamp.time) + std::string(view.thread_name()));
  }
  void on_process_record(const format::ProcessRecord& /*record*/, std::uint64_t time) override {
    story.push_back("task at " + std::to_string(time));
  }
  void on_break(std::uint64_t begin, std::uint64_t end) override {
    story.push_back("break " + std::to_string(begin) + "-" + std::to_string(end));
  }

  Story story;
};

format::Comm comm_of_the_thread(const char* name) {
  return {MadeUpRecording::kPid, Tid{100}, name};
}

TEST(FileMerger, OverlappingFilesShareRecordsButOneFileMayRepeatItself) {
  MadeUpRecording first;
  first.samples({10}, 30);
  first.sample({30});
  MadeUpRecording second;
  second.samples({20}, 40);
  second.sample({20, 1});
  MergedFiles merged;
  merged.read({second.file(), first.stream()});
  EXPECT_EQ(merged.story, (Story{"10", "20", "20", "30", "30", "40"}));
}

TEST(FileMerger, ALaterFileTellsOnlyItsNews) {
  MadeUpRecording first;
  first.add(comm_of_the_thread("a"));
  first.sample({10});
  first.add(comm_of_the_thread("b"), 15);
  MadeUpRecording second;
  second.add(comm_of_the_thread("b"), 15);
  second.sample({20});
  MadeUpRecording after_a_missing_file;
  after_a_missing_file.add(comm_of_the_thread("c"), 500);
  after_a_missing_file.sample({1'000'000'000});
  MergedFiles merged;
  merged.read({first.file(), second.file(), after_a_missing_file.file()});
  EXPECT_EQ(merged.story, (Story{"task at 0", "10a", "task at 15", "20b", "break 20-1000000000",
                                 "task at 0", "1000000000c"}));
}

TEST(FileMerger, DamageIsThrownAfterTheOtherFilesAreRead) {
  MadeUpRecording damaged;
  damaged.sample({10});
  const perf_event_header too_short{PERF_RECORD_SAMPLE, 0, 4};
  damaged.add_encoded(std::as_bytes(std::span(&too_short, 1)));
  MadeUpRecording empty;
  MadeUpRecording sound;
  sound.sample({20});
  MergedFiles merged;
  EXPECT_THROW(merged.read({empty.file(), damaged.file(), sound.file()}), Error);
  EXPECT_EQ(merged.story, (Story{"10", "20"}));
}

TEST(FileMerger, RefusesAnotherMachineOrBoot) {
  constexpr std::uint64_t kHour = 3'600'000'000'000;
  MadeUpRecording first;
  first.sample({10});
  first.metadata.clock = {.wall_ns = 2 * kHour};
  MadeUpRecording second;
  second.sample({20});
  second.metadata.clock = {.wall_ns = kHour};
  EXPECT_THROW(MergedFiles().read({first.file(), second.file()}), UsageError);
  second.metadata.clock = first.metadata.clock;
  EXPECT_NO_THROW(MergedFiles().read({first.file(), second.file()}));
  second.metadata.host_name = "other";
  EXPECT_THROW(MergedFiles().read({first.file(), second.file()}), UsageError);
}

}  // namespace
}  // namespace collect::perfdata
