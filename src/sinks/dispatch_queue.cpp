#include "sinks/dispatch_queue.h"

#include <utility>

#include "os/units.h"

namespace collect::sinks {
namespace {

constexpr std::size_t kPortionBytes = 256 * kKiB;
constexpr std::size_t kMostWaitingBytes = 4 * kMiB;

}  // namespace

DispatchQueue::NoBlockScope::NoBlockScope(DispatchQueue* queue) : dispatch_queue_(queue) {
  if (dispatch_queue_ == nullptr) return;
  const std::scoped_lock lock(dispatch_queue_->mutex_);
  ++dispatch_queue_->no_block_scopes_;
  dispatch_queue_->has_room_.notify_one();
}

DispatchQueue::NoBlockScope::~NoBlockScope() {
  if (dispatch_queue_ == nullptr) return;
  const std::scoped_lock lock(dispatch_queue_->mutex_);
  --dispatch_queue_->no_block_scopes_;
}

void DispatchQueue::begin(const format::Metadata& metadata, const format::Schema& /*schema*/) {
  const std::scoped_lock lock(mutex_);
  metadata_ = metadata;
}

void DispatchQueue::take(format::Bytes record) {
  filling_.insert(filling_.end(), record.begin(), record.end());
  if (filling_.size() >= kPortionBytes) pause();
}

void DispatchQueue::pause() {
  if (filling_.empty()) return;
  std::unique_lock lock(mutex_);
  has_room_.wait(lock,
                 [&] { return waiting_.size() < kMostWaitingBytes || no_block_scopes_ != 0; });
  waiting_.insert(waiting_.end(), filling_.begin(), filling_.end());
  filling_.clear();
  wakeup_.signal();
}

void DispatchQueue::end() {
  pause();
  const std::scoped_lock lock(mutex_);
  stream_ended_ = true;
  wakeup_.signal();
}

void DispatchQueue::dispatch() {
  const std::scoped_lock one_at_a_time(dispatching_);
  bool is_last = false;
  {
    const std::scoped_lock lock(mutex_);
    wakeup_.clear();
    taken_.erase(taken_.begin(), taken_.begin() + static_cast<std::ptrdiff_t>(dispatched_));
    dispatched_ = 0;
    if (taken_.empty()) taken_.swap(waiting_);
    taken_.insert(taken_.end(), waiting_.begin(), waiting_.end());
    waiting_.clear();
    is_last = stream_ended_;
    has_room_.notify_one();
  }
  if (taken_.empty() && !is_last) return;
  if (!schema_) consumer_.begin(metadata_, schema_.emplace(metadata_.events));
  try {
    format::for_each_record(taken_, [&](format::Bytes record) {
      dispatched_ += record.size();
      consumer_.take(record);
    });
    if (is_last && !std::exchange(consumer_ended_, true)) consumer_.end();
  } catch (...) {
    wakeup_.signal();
    throw;
  }
}

}  // namespace collect::sinks
