#include <gtest/gtest.h>
#include <sys/mman.h>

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

TEST(TaskTable, HistoryIsKeptOnlyForThreadsThatAreAskedFor) {
  TaskTable table(true);
  for (int pid = 2; pid < 12; ++pid) {
    table.apply(Fork{Pid{pid}, Pid{1}, Tid{pid}, Tid{1}}, 1);
    table.apply(format::Exit{Pid{pid}, Tid{pid}}, 2);
  }
  table.forget_history(8, {Tid{3}});
  EXPECT_EQ(table.history_size(), 3U);
}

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
