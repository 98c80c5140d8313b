#include "perfdata/appender.h"

#include <gtest/gtest.h>

#include <future>

#include "os/units.h"
#include "support/made_up_run.h"
#include "support/temp_dir.h"

namespace collect::perfdata {
namespace {

class AppenderTest : public testing::TestWithParam<int> {
 protected:
  /// In pieces from a few bytes to megabytes, with some flushes, which leave a page half full.
  void append(std::string_view rest) {
    while (!rest.empty()) {
      const std::string_view piece = rest.substr(0, 1 + random() % (8ULL << random() % 19));
      appender.append(format::bytes_of(piece));
      rest.remove_prefix(piece.size());
      if (random() % 8 == 0) appender.idle();
      if (random() % 32 == 0) appender.flush();
    }
    appender.flush();
  }

  std::mt19937_64 random{static_cast<std::uint64_t>(GetParam())};
  test::TempDir directory;
  std::string path = directory.path() + "/file";
  os::Fd file = os::Fd::open(path, O_WRONLY | O_CREAT, AT_FDCWD, 0600);
  os::Notes notes;
  Appender appender{GetParam() % 2 == 0, notes};
};

TEST_P(AppenderTest, AFileLargerThanTheBufferHoldsEveryByteInOrder) {
  const std::string data = test::random_text(random, 9 * kMiB + random() % kMiB);
  appender.open(file.get(), false);
  append(data);
  EXPECT_EQ(appender.error(), 0);
  EXPECT_EQ(appender.written(), data.size());
  EXPECT_TRUE(test::contents(path) == data);
}

TEST_P(AppenderTest, AShortWriteAndThenAFailureLeaveExactlyThePrefixThatItReports) {
  const std::string data = test::random_text(random, 2 * kMiB);
  const std::size_t limit = 1 + random() % (data.size() - 1);
  appender.open(file.get(), false);
  {
    const test::FileSizeLimit limited(limit);
    append(data);
  }
  EXPECT_EQ(appender.error(), EFBIG);
  EXPECT_EQ(appender.written(), limit);
  appender.append(format::bytes_of(data));
  appender.flush();
  EXPECT_TRUE(test::contents(path) == data.substr(0, limit));
}

TEST_P(AppenderTest, APipeThatTakesShortWritesGetsEveryByteInOrder) {
  const std::string data = test::random_text(random, kMiB);
  os::Pipe pipe = os::make_pipe();
  appender.open(pipe.write.get(), true);
  ::fcntl(pipe.write.get(), F_SETPIPE_SZ, 4096);
  ::fcntl(pipe.write.get(), F_SETFL, O_NONBLOCK);
  const os::Fd reading = std::move(pipe.read);
  auto received = std::async(std::launch::async, [&] {
    std::string all;
    std::string chunk(4096, '\0');
    for (ssize_t got = 0; (got = ::read(reading.get(), chunk.data(), chunk.size())) > 0;) {
      all.append(chunk, 0, static_cast<std::size_t>(got));
    }
    return all;
  });
  append(data);
  pipe.write.reset();
  EXPECT_EQ(appender.error(), 0);
  EXPECT_TRUE(received.get() == data);
}

INSTANTIATE_TEST_SUITE_P(Seeds, AppenderTest, testing::Range(0, 3));

}  // namespace
}  // namespace collect::perfdata
