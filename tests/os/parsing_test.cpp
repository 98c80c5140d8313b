#include <gtest/gtest.h>
#include <sys/mman.h>

#include "os/cpus.h"
#include "os/procfs.h"
#include "os/text.h"

namespace collect::os {
namespace {

TEST(CpuList, KeepsHoles) {
  EXPECT_EQ(parse_cpu_list("5,0-2,7"), (CpuSet{Cpu{0}, Cpu{1}, Cpu{2}, Cpu{5}, Cpu{7}}));
  EXPECT_EQ(format_cpu_list({Cpu{0}, Cpu{1}, Cpu{2}, Cpu{5}, Cpu{7}, Cpu{8}}), "0-2,5,7-8");
}

TEST(CpuList, RefusesNonsense) {
  for (const char* text : {"", "a", "-1", "3-1", "1-2-3", "0-99999999"}) {
    EXPECT_FALSE(parse_cpu_list(text)) << text;
  }
}

TEST(Printable, EscapesWhatATerminalWouldObey) {
  EXPECT_EQ(printable("a\x1b[2J\n\x7f"), R"(a\x1b[2J\x0a\x7f)");
  EXPECT_EQ(printable("\xc2\x9b \xff \xe2\x82"), R"(\xc2\x9b \xff \xe2\x82)");
  EXPECT_EQ(printable("größe €"), "größe €");
}

TEST(Maps, PathsKeepSpacesAndGetNewlinesBack) {
  const auto maps = parse_maps(
      "1000-3000 r-xp 00002000 fe:01 77     /a b\\012c (deleted)\n"
      "4000-5000 rw-s 00000000 00:00 0 \n");
  ASSERT_EQ(maps.size(), 2U);
  EXPECT_EQ(maps[0].path, "/a b\nc (deleted)");
  EXPECT_EQ(std::tuple(maps[0].start, maps[0].end, maps[0].offset, maps[0].major, maps[0].inode),
            std::tuple(0x1000U, 0x3000U, 0x2000U, 0xfeU, 77U));
  EXPECT_EQ(maps[0].protection, unsigned{PROT_READ | PROT_EXEC});
  EXPECT_TRUE(maps[1].shared && maps[1].path.empty());
}

}  // namespace
}  // namespace collect::os
