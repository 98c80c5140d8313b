#include "tasks/cgroup_log.h"

#include <collect/error.h>
#include <gtest/gtest.h>

#include <set>

namespace collect::tasks {
namespace {

TEST(CgroupLog, ForgetsOldCgroupsThatHaveGone) {
  format::SynthesizedRecords existing{format::Layout(0)};
  try {
    describe_cgroups(existing);
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  CgroupLog log;
  format::for_each_record(existing.records(),
                          [&](format::Bytes record) { log.add(format::decode_cgroup(record)); });
  constexpr std::uint64_t kMade = 20'000;
  for (std::uint64_t i = 1; i <= kMade; ++i) log.add({INT64_MAX + i, "/gone-" + std::to_string(i)});

  format::SynthesizedRecords described{format::Layout(0)};
  log.describe(described);
  std::set<std::string> paths;
  format::for_each_record(described.records(), [&](format::Bytes record) {
    paths.insert(format::decode_cgroup(record).path);
  });
  EXPECT_TRUE(paths.contains("/"));
  EXPECT_TRUE(paths.contains("/gone-" + std::to_string(kMade - 100)));
  EXPECT_FALSE(paths.contains("/gone-1"));
}

}  // namespace
}  // namespace collect::tasks
