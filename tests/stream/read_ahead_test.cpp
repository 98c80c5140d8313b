#include "stream/read_ahead.h"

#include <gtest/gtest.h>

#include <numeric>
#include <stdexcept>
#include <thread>

#include "support/fake_ring.h"

namespace collect::stream {
namespace {

/// Many times what fits between the two threads.
constexpr std::uint64_t kRecordsAhead = 300'000;

class NotingConsumer final : public Consumer {
 public:
  void begin(const format::Metadata& metadata, const format::Schema& /*schema*/) override {
    calls.push_back("begin " + metadata.writer_version);
  }
  void take(format::Bytes record) override {
    ids.push_back(format::load<std::uint64_t>(&record[8]));
    if (ids.size() == fails_at) throw std::runtime_error("consumer");
  }
  void pause() override { calls.push_back("pause at " + std::to_string(ids.size())); }
  void end() override {
    calls.push_back("end at " + std::to_string(ids.size()));
    thread = std::this_thread::get_id();
  }

  std::size_t fails_at = 0;
  std::vector<std::uint64_t> ids;
  std::vector<std::string> calls;
  std::thread::id thread;
};

void send_numbered(Consumer& to, std::uint64_t first, std::uint64_t count) {
  format::Buffer record = test::sample(0, 1, 1);
  for (std::uint64_t id = first; id < first + count; ++id) {
    format::store(&record[8], id);
    to.take(record);
  }
}

TEST(ReadAhead, MakesEveryCallInOrderOnTheCallersThread) {
  format::Metadata metadata;
  const format::Schema schema(metadata.events);
  NotingConsumer consumer;
  read_ahead(
      [&](Consumer& ahead) {
        metadata.writer_version = "first";
        ahead.begin(metadata, schema);
        send_numbered(ahead, 0, kRecordsAhead);
        ahead.pause();
        metadata.writer_version = "second";
        ahead.begin(metadata, schema);
        send_numbered(ahead, kRecordsAhead, 1);
        ahead.end();
      },
      consumer);
  std::vector<std::uint64_t> expected(kRecordsAhead + 1);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(consumer.ids, expected);
  EXPECT_EQ(consumer.calls, (std::vector<std::string>{"begin first", "pause at 300000",
                                                      "begin second", "end at 300001"}));
  EXPECT_EQ(consumer.thread, std::this_thread::get_id());
}

TEST(ReadAhead, DeliversWhatCameBeforeTheProducerFailed) {
  NotingConsumer consumer;
  const auto produce = [](Consumer& ahead) {
    send_numbered(ahead, 0, 3);
    throw std::length_error("producer");
  };
  EXPECT_THROW(read_ahead(produce, consumer), std::length_error);
  EXPECT_EQ(consumer.ids.size(), 3);
}

TEST(ReadAhead, EndsAnEndlessProducerWhenTheConsumerFails) {
  NotingConsumer consumer;
  consumer.fails_at = 5;
  EXPECT_THROW(read_ahead([](Consumer& ahead) { send_numbered(ahead, 0, UINT64_MAX); }, consumer),
               std::runtime_error);
  EXPECT_EQ(consumer.ids.size(), 5);
}

}  // namespace
}  // namespace collect::stream
