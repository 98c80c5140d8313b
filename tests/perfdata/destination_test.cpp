#include "perfdata/destination.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <filesystem>
#include <future>
#include <latch>
#include <set>

#include "support/made_up_run.h"
#include "support/temp_dir.h"

namespace collect::perfdata {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;
using test::contents;

class DestinationTest : public testing::Test {
 protected:
  [[nodiscard]] std::string at(const std::string& name) const {
    return directory.path() + "/" + name;
  }

  [[nodiscard]] Names names() const {
    const auto all = os::list_directory(directory.path());
    return {all.begin(), all.end()};
  }

  static int error_of(const std::function<void()>& action) {
    try {
      action();
    } catch (const Error& error) {
      return error.error_number();
    }
    return 0;
  }

  static void publish(Destination& file, std::string_view text) {
    file.write(format::bytes_of(text));
    file.publish();
  }

  test::TempDir directory;
};

TEST_F(DestinationTest, NothingChangesUntilItIsPublished) {
  directory.write("a", "earlier");
  Destination(at("a")).write(format::bytes_of("never"));
  EXPECT_EQ(names(), Names{"a"});
  Destination file(at("a"));
  publish(file, "new");
  EXPECT_EQ(contents(at("a")), "new");
  EXPECT_EQ(contents(at("a.old")), "earlier\n");
}

TEST_F(DestinationTest, ALiveRecordingIsNeverDisplaced) {
  Destination first(at("a"));
  Destination started_together(at("a"));
  publish(first, "first");
  EXPECT_FALSE(started_together.try_publish());
  EXPECT_EQ(error_of([&] { Destination{at("a")}; }), EBUSY);
  EXPECT_EQ(error_of([&] { write_whole_file(at("a"), {}, {}); }), EBUSY);
  EXPECT_EQ(names(), Names{"a"});

  first.close();
  publish(started_together, "second");
  EXPECT_EQ(contents(at("a.old")), "first");
}

TEST_F(DestinationTest, NorIsOneThatIsEmptyOrEndsInOld) {
  std::ofstream(at("a.old")).close();
  const Destination live(at("a.old"));
  EXPECT_EQ(error_of([&] { Destination{at("a.old")}; }), EBUSY);
  directory.write("a", "earlier");
  EXPECT_EQ(error_of([&] { Destination{at("a")}; }), EBUSY);
}

TEST_F(DestinationTest, OfTwoThatPublishAtOnceOneWinsAndTheEarlierFileSurvives) {
  for (int i = 0; i < 30; ++i) {
    directory.write("a", "earlier");
    Destination one(at("a"));
    Destination other(at("a"));
    std::latch start(2);
    auto other_won = std::async(std::launch::async, [&] {
      start.arrive_and_wait();
      return other.try_publish();
    });
    start.arrive_and_wait();
    const bool one_won = one.try_publish();
    ASSERT_NE(one_won, other_won.get());
    ASSERT_EQ(contents(at("a.old")), "earlier\n");
  }
}

TEST_F(DestinationTest, DanglingLinksAreFollowedAndKept) {
  fs::create_directory(at("far"));
  fs::create_symlink("far/second", at("first"));
  fs::create_symlink("recording", at("far/second"));
  fs::create_symlink(at("far/page"), at("link"));
  Destination file(at("first"));
  publish(file, "samples");
  write_whole_file(at("link"), format::bytes_of("html"), {});
  EXPECT_EQ(file.path(), at("far/recording"));
  EXPECT_EQ(contents(at("far/recording")), "samples");
  EXPECT_EQ(contents(at("far/page")), "html");
  EXPECT_TRUE(fs::is_symlink(at("first")) && fs::is_symlink(at("link")));

  fs::create_symlink("loop", at("loop"));
  fs::create_symlink("nowhere/file", at("astray"));
  EXPECT_EQ(error_of([&] { Destination{at("loop")}; }), ELOOP);
  EXPECT_EQ(error_of([&] { Destination{at("astray")}; }), ENOENT);
}

TEST_F(DestinationTest, ItIsFoundAfterAMoveAndKnownToBeRemoved) {
  Destination file(at("a"));
  publish(file, "samples");
  fs::rename(at("a"), at("b"));
  directory.write("a", "another's");
  EXPECT_EQ(file.locate().value_or(FileName()).path(), fs::canonical(at("b")));
  EXPECT_FALSE(file.publish_as(file.name().sibling("c")));
  EXPECT_FALSE(file.is_removed());
  fs::remove(at("b"));
  EXPECT_TRUE(file.is_removed());
  EXPECT_FALSE(file.locate());
  EXPECT_EQ(names(), Names{"a"});
}

TEST_F(DestinationTest, LaterFilesFollowARenamedDirectoryUntilAnotherTakesItsPlace) {
  fs::create_directory(at("in"));
  const Destination first(at("in/a"));
  fs::rename(at("in"), at("moved"));
  Destination second(first.name());
  second.publish();
  EXPECT_EQ(second.path(), fs::canonical(at("moved/a")));
  fs::create_directory(at("in"));
  Destination third(second.name());
  third.publish();
  EXPECT_TRUE(fs::exists(at("in/a")));
}

TEST_F(DestinationTest, AFileThatNeverHadANameIsNotTakenForRemoved) {
  const os::Fd memory(::memfd_create("recording", MFD_CLOEXEC));
  Destination file(os::path_of(memory.get()));
  publish(file, "samples");
  EXPECT_FALSE(file.is_removed());
  EXPECT_EQ(contents(file.locate().value_or(FileName()).path()), "samples");
}

TEST_F(DestinationTest, ADocumentReplacesTheEarlierFileWholeOrNotAtAll) {
  directory.write("page", "earlier");
  fs::permissions(at("page"), fs::perms(0640));
  const auto write = [&] { write_whole_file(at("page"), format::bytes_of("eleven long"), {}); };
  int error = 0;
  {
    const test::FileSizeLimit limited(10);
    static_cast<void>(std::signal(SIGXFSZ, SIG_DFL));
    error = error_of(write);
  }
  EXPECT_EQ(error, EFBIG);
  EXPECT_EQ(contents(at("page")), "earlier\n");
  write();
  EXPECT_EQ(contents(at("page")), "eleven long");
  EXPECT_EQ(fs::status(at("page")).permissions(), fs::perms(0640));
  EXPECT_EQ(names(), Names{"page"});
}

}  // namespace
}  // namespace collect::perfdata
