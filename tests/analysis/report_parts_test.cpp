#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "analysis/profile/sequence_table.h"
#include "analysis/profile/time_cells.h"
#include "symbols/brief_name.h"

namespace collect::analysis {
namespace {

TEST(SequenceTable, KeepsEachSequenceAndItsNumberAsItGrows) {
  SequenceTable table;
  const auto words = [](std::uint32_t id) {
    return std::vector<std::uint32_t>(id % 7, id / 7 + 1);
  };
  std::vector<std::uint32_t> ids;
  for (std::uint32_t i = 0; i < 7000; ++i) ids.push_back(table.intern(words(i)));
  EXPECT_EQ(table.size(), 6001U) << "the empty ones are all the same";
  for (std::uint32_t i = 0; i < 7000; ++i) {
    ASSERT_EQ(table.intern(words(i)), ids[i]);
    ASSERT_TRUE(std::ranges::equal(table[ids[i]], words(i)));
  }
}

TEST(TimeCells, MoreSamplesTakeNoMoreCellsAndStayInTheirSlices) {
  constexpr std::uint64_t kStep = 4096;
  constexpr std::uint64_t kSamples = 1 << 21;
  TimeCells cells;
  for (std::uint64_t i = 0; i < kSamples; ++i)
    cells.add(static_cast<std::uint32_t>(i % 1024), i * kStep, {1, 3});
  EXPECT_LT(cells.cells().size(), 260'000U);

  const TimeCells merged = cells.regrouped(std::vector<std::uint32_t>(1024), 100);
  ASSERT_EQ(merged.cells().size(), 64U);
  EXPECT_EQ(merged.slice_ns(), kSamples * kStep / 64);
  for (const TimeCells::Cell& cell : merged.cells()) {
    EXPECT_EQ(cell.tally.samples, kSamples / 64);
    EXPECT_EQ(cell.tally.period, 3 * kSamples / 64);
  }
}

TEST(TimeCells, CountsAWildTimeAndLateOnes) {
  TimeCells cells;
  for (const std::uint64_t time : std::array<std::uint64_t, 4>{0, UINT64_MAX, 5, 6})
    cells.add(0, time, {1, 1});
  ASSERT_EQ(cells.cells().size(), 2U);
  EXPECT_EQ(cells.cells()[0].tally.samples + cells.cells()[1].tally.samples, 4U);
}

TEST(BriefName, DropsOnlyLongTemplateArguments) {
  EXPECT_EQ(symbols::brief_name("std::map<std::pair<int, long>, char>::at<int>"),
            "std::map<...>::at<int>");
  EXPECT_EQ(symbols::brief_name("Box<std::vector<int, Pool> >::operator<<"),
            "Box<...>::operator<<");
  EXPECT_EQ(symbols::brief_name("run<my_operator<std::string>, int>::go"), "run<...>::go");
  EXPECT_EQ(symbols::brief_name("my_operator<std::string, long>::go"), "my_operator<...>::go");
  for (const char* same :
       {"", "main", "A::operator->", "operator< <int>", "broken<name, and more of it",
        "<alloc::string::String as core::fmt::Write>::write_str"})
    EXPECT_EQ(symbols::brief_name(same), same);
}

}  // namespace
}  // namespace collect::analysis
