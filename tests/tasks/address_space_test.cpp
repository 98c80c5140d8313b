#include <gtest/gtest.h>
#include <sys/mman.h>

#include "os/units.h"
#include "tasks/task_table.h"

namespace collect::tasks {
namespace {

TEST(AddressSpace, TellsCopiedCodeFromMemoryInAnUnloadedLibrarysPlace) {
  const auto path_after = [](std::uint64_t start, std::uint64_t length) {
    AddressSpace space;
    space.add({.start = kMiB, .length = kMiB, .inode = 1, .protection = PROT_EXEC, .path = "/app"});
    space.add({.start = 9 * kMiB,
               .length = 8 * kMiB,
               .inode = 2,
               .protection = PROT_EXEC,
               .path = "/lib"});
    space.add({.start = start, .length = length, .protection = PROT_EXEC, .path = "//anon"});
    return space.find(start)->path;
  };
  EXPECT_EQ(path_after(kMiB + 4096, 4096), "/app");
  EXPECT_EQ(path_after(10 * kMiB, 4 * kMiB), "/lib");
  EXPECT_EQ(path_after(10 * kMiB, 4096), "//anon");
  EXPECT_EQ(path_after(10 * kMiB, 16 * kMiB), "//anon");
}

}  // namespace
}  // namespace collect::tasks
