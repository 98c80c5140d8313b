#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <random>

#include "tasks/task_tracker.h"

namespace collect::tasks {
namespace {

using format::Comm;
using format::Fork;

format::Mmap code(int pid, std::uint64_t start, std::uint64_t length, std::string path) {
  return {.pid = Pid{pid},
          .tid = Tid{pid},
          .start = start,
          .length = length,
          .protection = PROT_EXEC,
          .path = std::move(path)};
}

std::string path_at(const TaskTable& table, int tid, std::uint64_t address) {
  const format::Mmap* mmap = table.find(Tid{tid})->space->find(address);
  return mmap != nullptr ? mmap->path + "+" + std::to_string(address - mmap->start + mmap->offset)
                         : "";
}

TEST(TaskTable, ANewMapCutsAHoleInAnOldOne) {
  TaskTable table(false);
  table.apply(code(1, 100, 100, "old"), 1);
  table.apply(code(1, 120, 10, "new"), 2);
  EXPECT_EQ(path_at(table, 1, 119), "old+19");
  EXPECT_EQ(path_at(table, 1, 125), "new+5");
  EXPECT_EQ(path_at(table, 1, 130), "old+30");
  EXPECT_EQ(path_at(table, 1, 200), "");
}

TEST(TaskTable, ThreadsShareMapsChildrenCopyThemAndExecDropsThem) {
  TaskTable table(false);
  table.apply(Comm{Pid{1}, Tid{1}, "parent"}, 0);
  table.apply(code(1, 100, 10, "a"), 0);
  table.apply(Fork{Pid{1}, Pid{1}, Tid{2}, Tid{1}}, 1);
  table.apply(Fork{Pid{3}, Pid{1}, Tid{3}, Tid{1}}, 2);
  table.apply(code(1, 200, 10, "b"), 3);
  EXPECT_EQ(path_at(table, 2, 200), "b+0");
  EXPECT_EQ(path_at(table, 3, 200), "");
  EXPECT_EQ(path_at(table, 3, 100), "a+0");
  EXPECT_EQ(table.find(Tid{3})->name, "parent");
  table.apply(Comm{Pid{3}, Tid{3}, "child", true}, 4);
  EXPECT_EQ(path_at(table, 3, 100), "");
  table.apply(format::Exit{Pid{1}, Tid{1}}, 5);
  EXPECT_EQ(table.find(Tid{1}), nullptr);
  EXPECT_EQ(path_at(table, 2, 100), "a+0");
  EXPECT_EQ(table.history_size(), 0U);
}

SampleTimes samples_at(const std::vector<std::pair<int, std::uint64_t>>& samples) {
  SampleTimes times;
  for (const auto& [tid, time] : samples) times.add(Tid{tid}, time);
  times.sort();
  return times;
}

/// What a reader of a dump knows at `time`.
TaskTable read_until(const format::SynthesizedRecords& dump, std::uint64_t time) {
  std::multimap<std::uint64_t, format::Bytes> in_order;
  format::for_each_record(dump.records(), [&](format::Bytes record) {
    in_order.emplace(format::Layout(0).stamp_of(record).time, record);
  });
  TaskTable reader(false);
  for (const auto& [when, record] : in_order) {
    const auto decoded = format::decode_process_record(record);
    if (when <= time && decoded) reader.apply(*decoded, when);
  }
  return reader;
}

TEST(TaskTable, HistoryIsKeptOnlyForSamplesAndForTimesThatMayStillGetSome) {
  TaskTable table(true);
  table.apply(Comm{Pid{1}, Tid{1}, "first"}, 0);
  for (int i = 2; i < 102; ++i) {
    const auto time = static_cast<std::uint64_t>(i) * 10;
    table.apply(Fork{Pid{i}, Pid{1}, Tid{i}, Tid{1}}, time);
    table.apply(format::Exit{Pid{i}, Tid{i}}, time + 1);
    table.apply(Comm{Pid{1}, Tid{1}, "job"}, time + 2);
    table.apply(code(1, 100, 10, "plugin"), time + 3);
  }
  EXPECT_EQ(table.history_size(), 299U);
  const SampleTimes samples = samples_at({{3, 35}, {1, 505}});
  table.forget_history(samples, 1005);
  EXPECT_EQ(table.history_size(), 6U);
  // Task 3, whose sample came after its exit; and the name and the map that task 1 had at 505.
  table.forget_history(samples, UINT64_MAX);
  EXPECT_EQ(table.history_size(), 3U);
  table.forget_history({}, UINT64_MAX);
  EXPECT_EQ(table.history_size(), 0U);
}

/// Draws forks, execs, renames, maps, kernel symbols and exits, with few ids so that they are
/// reused.
class TaskHistoryTest : public testing::TestWithParam<unsigned> {
 protected:
  void apply(const format::ProcessRecord& record) {
    recorder.apply(record, now);
    truth.apply(record, now);
  }

  void step() {
    now += 2;
    const auto [tid, pid] = *std::next(live.begin(), static_cast<int>(random() % live.size()));
    const int other = 2 + static_cast<int>(random() % 12);
    const auto in_process = [&](int of) {
      return std::ranges::count_if(live, [of](const auto& each) { return each.second == of; });
    };
    const std::string name = std::to_string(now);
    const auto choice = random() % 8;
    if (choice < 2 && !live.contains(other) && in_process(other) == 0) {
      live[other] = choice == 0 ? pid : other;
      apply(Fork{Pid{live[other]}, Pid{pid}, Tid{other}, Tid{tid}});
    } else if (choice == 2 && tid != pid) {
      live.erase(tid);
      apply(format::Exit{Pid{pid}, Tid{tid}});
    } else if (choice == 2 && tid != 1 && in_process(pid) == 1) {
      live.erase(tid);
      apply(format::Exit{Pid{pid}, Tid{pid}});
    } else if (choice == 3 || choice == 4) {
      apply(Comm{Pid{pid}, Tid{tid}, name, choice == 3 && in_process(pid) == 1});
    } else if (choice == 5) {
      apply(format::KernelSymbol{100, 10, 1, random() % 3 == 0, name});
    } else {
      const std::uint64_t start = 100 + random() % 8;
      apply(code(pid, start, 1 + random() % 4, name));
    }
  }

  static std::string view(const TaskTable& table, int tid) {
    if (table.find(Tid{tid}) == nullptr) return "unknown";
    const format::KernelSymbol* symbol = table.find_kernel_symbol(100);
    std::string all = table.find(Tid{tid})->name.value_or("") + " " + (symbol ? symbol->name : "");
    for (std::uint64_t at = 100; at < 112; ++at) all += " " + path_at(table, tid, at);
    return all;
  }

  std::mt19937_64 random{GetParam()};
  TaskTable recorder{true};
  TaskTable truth{false};
  /// Each thread's process.
  std::map<int, int> live{{1, 1}};
  std::uint64_t now = 0;
};

TEST_P(TaskHistoryTest, EachSampleInADumpMeetsTheNamesAndMapsOfItsOwnMoment) {
  constexpr std::size_t kRingSamples = 12;
  apply(Comm{Pid{1}, Tid{1}, "init"});
  std::vector<std::pair<int, std::uint64_t>> ring;
  std::map<std::uint64_t, std::string> seen;
  for (int i = 1; i <= 2000; ++i) {
    step();
    if (random() % 20 == 0) {
      const int tid = std::next(live.begin(), static_cast<int>(random() % live.size()))->first;
      if (ring.size() == kRingSamples) ring.erase(ring.begin());
      ring.emplace_back(tid, now + 1);
      seen[now + 1] = view(truth, tid);
    }
    if (i % 70 != 0) continue;
    recorder.forget_history(samples_at(ring), now);
    // At most a task, its main thread, the one before an exec, a name, a symbol and the maps.
    ASSERT_LE(recorder.history_size(), kRingSamples * (5 + 11) + live.size());
    format::SynthesizedRecords dump(format::Layout(0));
    recorder.describe(dump, samples_at(ring));
    for (const auto& [tid, time] : ring) ASSERT_EQ(view(read_until(dump, time), tid), seen[time]);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, TaskHistoryTest, testing::Range(0U, 24U));

TEST(TaskTracker, RecordsFromTwoCpusAreAppliedInTimeOrder) {
  const format::Layout layout(0);
  TaskTracker tracker(layout, false);
  format::SynthesizedRecords later(layout);
  format::SynthesizedRecords earlier(layout);
  later.add(code(2, 100, 10, "program"), 20);
  earlier.add(Comm{Pid{2}, Tid{2}, "program", true}, 10);
  tracker.add(later.records());
  tracker.end_round();
  EXPECT_EQ(tracker.table().find(Tid{2}), nullptr);
  tracker.add(earlier.records());
  tracker.end_round();
  EXPECT_EQ(path_at(tracker.table(), 2, 100), "program+0");
}

}  // namespace
}  // namespace collect::tasks
