#include "capture/batch_queues.h"

#include <concurrentqueue.h>

#include <algorithm>

#include "os/units.h"

namespace collect::capture {
namespace {

/// Enough for the largest record.
constexpr std::uint64_t kSmallestBatchBytes = 64 * kKiB;
constexpr std::uint64_t kLargestBatchBytes = 256 * kKiB;
/// A reader fills two at a time, while others are on their way.
constexpr std::uint64_t kFewestBatchesPerReader = 4;
constexpr std::size_t kUsualCounts = 16;

}  // namespace

struct BatchQueues::Queues {
  Queues(std::size_t batches, std::size_t readers)
      : full(batches + readers, readers, 0), free(batches, 1, 0), writer(free), consumer(full) {
    senders.reserve(readers);
    while (senders.size() < readers) senders.emplace_back(full);
  }

  moodycamel::ConcurrentQueue<Message> full;
  moodycamel::ConcurrentQueue<Batch*> free;
  std::vector<moodycamel::ProducerToken> senders;
  moodycamel::ProducerToken writer;
  moodycamel::ConsumerToken consumer;
};

std::uint64_t BatchQueues::smallest_pool_bytes(std::size_t readers) {
  return readers * kFewestBatchesPerReader * kSmallestBatchBytes;
}

BatchQueues::BatchQueues(std::uint64_t pool_bytes, std::size_t readers)
    : memory_(os::Mapping::anonymous(pool_bytes)), readers_(readers) {
  const bool roomy = pool_bytes >= readers * 32 * kLargestBatchBytes;
  const std::size_t batch_bytes = roomy ? kLargestBatchBytes : kSmallestBatchBytes;
  batches_.resize(pool_bytes / batch_bytes);
  for (std::size_t i = 0; i < batches_.size(); ++i) {
    batches_[i].storage = memory_.bytes().subspan(i * batch_bytes, batch_bytes);
    batches_[i].counts.reserve(kUsualCounts);
    batches_[i].receipts.reserve(kUsualCounts);
  }
  queues_ = std::make_unique<Queues>(batches_.size(), readers);
  spare_ = std::ssize(batches_);
}

BatchQueues::~BatchQueues() = default;

std::ptrdiff_t BatchQueues::kept_back_from(Batch::Kind kind) const {
  if (kind == Batch::Kind::process_records) return 0;
  return static_cast<std::ptrdiff_t>(std::max(readers_, batches_.size() / 4));
}

Batch* BatchQueues::acquire(Batch::Kind kind) {
  std::ptrdiff_t spare = spare_;
  do {
    if (spare <= kept_back_from(kind)) return nullptr;
  } while (!spare_.compare_exchange_weak(spare, spare - 1));

  // The decrement has reserved a batch, which is either in the free queue or has never been used.
  Batch* batch = nullptr;
  while (!queues_->free.try_dequeue_from_producer(queues_->writer, batch)) {
    std::size_t next = first_untouched_;
    if (next < batches_.size() && first_untouched_.compare_exchange_strong(next, next + 1)) {
      batch = &batches_[next];
      break;
    }
  }
  batch->kind = kind;
  batch->used = 0;
  batch->counts.clear();
  return batch;
}

void BatchQueues::await_spare(Batch::Kind kind) const {
  const std::ptrdiff_t spare = spare_;
  if (spare <= kept_back_from(kind)) spare_.wait(spare);
}

void BatchQueues::send(const Message& message) {
  if (message.batch != nullptr) ++in_transit_;
  if (!queues_->full.enqueue(queues_->senders[message.reader], message)) throw std::bad_alloc();
}

bool BatchQueues::congested() const { return in_transit_ > batches_.size() / 4; }

bool BatchQueues::has_backlog() const {
  return in_transit_ > readers_ * kFewestBatchesPerReader || congested();
}

std::optional<BatchQueues::Message> BatchQueues::receive() {
  Message message;
  if (!queues_->full.try_dequeue(queues_->consumer, message)) return std::nullopt;
  return message;
}

void BatchQueues::release(Batch& batch) {
  if (!queues_->free.enqueue(queues_->writer, &batch)) throw std::bad_alloc();
  --in_transit_;
  ++spare_;
  spare_.notify_all();
}

}  // namespace collect::capture
