#include "stream/handoff.h"

namespace collect::stream {
namespace {

constexpr std::size_t kPortionBytes = 256 * kKiB;
constexpr std::size_t kMostWaitingBytes = 4 * kMiB;

}  // namespace

Handoff::Leeway::Leeway(Handoff* handoff) : handoff_(handoff) {
  if (handoff_ == nullptr) return;
  const std::scoped_lock lock(handoff_->mutex_);
  ++handoff_->leeways_;
  handoff_->has_room_.notify_one();
}

Handoff::Leeway::~Leeway() {
  if (handoff_ == nullptr) return;
  const std::scoped_lock lock(handoff_->mutex_);
  --handoff_->leeways_;
}

void Handoff::begin(const format::Metadata& metadata, const format::Schema& /*schema*/) {
  const std::scoped_lock lock(mutex_);
  metadata_ = metadata;
}

void Handoff::take(format::Bytes record) {
  filling_.insert(filling_.end(), record.begin(), record.end());
  if (filling_.size() >= kPortionBytes) pause();
}

void Handoff::pause() {
  if (filling_.empty()) return;
  std::unique_lock lock(mutex_);
  has_room_.wait(lock, [&] { return waiting_.size() < kMostWaitingBytes || leeways_ != 0; });
  waiting_.insert(waiting_.end(), filling_.begin(), filling_.end());
  filling_.clear();
  bell_.ring();
}

void Handoff::dispatch() {
  const std::scoped_lock one_at_a_time(dispatching_);
  {
    const std::scoped_lock lock(mutex_);
    bell_.clear();
    taken_.erase(taken_.begin(), taken_.begin() + static_cast<std::ptrdiff_t>(dispatched_));
    dispatched_ = 0;
    if (taken_.empty()) taken_.swap(waiting_);
    taken_.insert(taken_.end(), waiting_.begin(), waiting_.end());
    waiting_.clear();
    has_room_.notify_one();
  }
  if (taken_.empty()) return;
  if (!schema_) consumer_.begin(metadata_, schema_.emplace(metadata_.events));
  try {
    format::for_each_record(taken_, [&](format::Bytes record) {
      dispatched_ += record.size();
      consumer_.take(record);
    });
  } catch (...) {
    bell_.ring();
    throw;
  }
}

}  // namespace collect::stream
