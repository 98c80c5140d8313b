#include "stream/read_ahead.h"

#include <array>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <optional>

#include "format/record.h"
#include "os/worker.h"

namespace collect::stream {
namespace {

/// Some whole records, and then one other call.
struct Parcel {
  enum class Then { nothing, begin, next_file, pause, end, producer_returned };
  /// Large enough that the threads rarely meet, and small enough to stay in the cache.
  static constexpr std::size_t kBytes = 262144;

  format::Buffer records = format::Buffer(kBytes);
  std::size_t size = 0;
  Then then = Then::nothing;
  FileChange change;
};

/// Ends the producer once the consumer has failed.
struct ConsumerLeft {};

/// A ring of parcels. The producer's thread calls it as a `Consumer`, and the other calls
/// `deliver`.
class ParcelRing final : public Consumer {
 public:
  void begin(const format::Metadata& metadata, const format::Schema& schema) override {
    metadata_ = &metadata;
    producers_schema_ = &schema;
    send(Parcel::Then::begin, 0);
  }
  void take(format::Bytes record) override {
    if (record.size() > Parcel::kBytes - filled_) send(Parcel::Then::nothing);
    std::memcpy(&filling_->records[filled_], record.data(), record.size());
    filled_ += record.size();
  }
  void next_file(const FileChange& change) override {
    filling_->change = change;
    send(Parcel::Then::next_file);
  }
  void pause() override { send(Parcel::Then::pause, 0); }
  void end() override { send(Parcel::Then::end); }
  void close() { send(Parcel::Then::producer_returned); }

  /// Returns after `close`.
  void deliver(Consumer& consumer) {
    for (bool is_open = true; is_open;) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return delivered_ != sent_; });
      lock.unlock();
      const Parcel& parcel = parcels_.at(delivered_ % kParcels);
      unpack(parcel, consumer);
      is_open = parcel.then != Parcel::Then::producer_returned;
      lock.lock();
      // A producer that is woken for each parcel is soon moved to this thread's CPU.
      if (sent_ - ++delivered_ <= kParcels / 2) changed_.notify_all();
    }
  }
  void abandon() {
    const std::scoped_lock lock(mutex_);
    is_abandoned_ = true;
    changed_.notify_all();
  }

 private:
  /// The sorter gives nothing while it reads a round, so the ring must last the consumer that long.
  static constexpr std::size_t kParcels = 32;

  /// Returns once no more than `most_undelivered` parcels are on their way.
  void send(Parcel::Then then, std::size_t most_undelivered = kParcels - 1) {
    std::unique_lock lock(mutex_);
    if (is_abandoned_) throw ConsumerLeft{};
    filling_->size = std::exchange(filled_, 0);
    filling_->then = then;
    filling_ = &parcels_.at(++sent_ % kParcels);
    changed_.notify_all();
    changed_.wait(lock, [&] { return is_abandoned_ || sent_ - delivered_ <= most_undelivered; });
    if (is_abandoned_) throw ConsumerLeft{};
  }

  void unpack(const Parcel& parcel, Consumer& consumer) {
    for (format::Bytes rest(parcel.records.data(), parcel.size); !rest.empty();) {
      const std::size_t size = format::header_of(rest).size;
      consumer.take(rest.first(size));
      rest = rest.subspan(size);
    }
    // A schema's lookups fill a cache, so each thread needs its own.
    if (parcel.then == Parcel::Then::begin)
      consumer.begin(*metadata_, consumers_schema_.emplace(*producers_schema_));
    if (parcel.then == Parcel::Then::next_file) consumer.next_file(parcel.change);
    if (parcel.then == Parcel::Then::pause) consumer.pause();
    if (parcel.then == Parcel::Then::end) consumer.end();
  }

  std::array<Parcel, kParcels> parcels_;
  const format::Metadata* metadata_ = nullptr;
  const format::Schema* producers_schema_ = nullptr;
  std::optional<format::Schema> consumers_schema_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t sent_ = 0;
  std::size_t delivered_ = 0;
  bool is_abandoned_ = false;

  /// The producer writes these for each record, so they have a cache line to themselves.
  alignas(64) Parcel* filling_ = parcels_.data();
  std::size_t filled_ = 0;
};

}  // namespace

void read_ahead(const std::function<void(Consumer&)>& produce, Consumer& consumer) {
  ParcelRing ring;
  os::Worker producer;
  producer.start("collect/sorter", [&] { producer.wakeup().wait(std::chrono::hours(1)); });
  std::future<void> produced = producer.post([&] { produce(ring); });
  producer.post([&] { ring.close(); });
  try {
    ring.deliver(consumer);
  } catch (...) {
    ring.abandon();
    throw;
  }
  produced.get();
}

}  // namespace collect::stream
