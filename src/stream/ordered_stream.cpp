#include "stream/ordered_stream.h"

#include <algorithm>
#include <utility>

#include "format/record.h"

namespace collect::stream {
namespace {

format::Bytes record_at(const std::byte* start) {
  return {start, format::load<perf_event_header>(start).size};
}

}  // namespace

void OrderedStream::discard() {
  for (const SortedRun& run : runs_) {
    for (const Entry* entry = run.head; entry != nullptr; entry = entry->next) {
      entry->storage->unpin();
      free_entry(*entry);
    }
  }
  runs_.clear();
  tail_ = nullptr;
}

bool OrderedStream::comes_after(const SortedRun& a, const SortedRun& b) {
  return a.head->time != b.head->time ? a.head->time > b.head->time : a.serial > b.serial;
}

std::size_t OrderedStream::used_bytes() const {
  return pool_.pinned_bytes() + full_slabs_ * sizeof(Slab) + runs_.size() * sizeof(SortedRun);
}

OrderedStream::Entry& OrderedStream::take_entry() {
  if (filling_ == nullptr) {
    filling_ = free_ != nullptr ? std::exchange(free_, free_->next_free)
                                : slabs_.emplace_back(std::make_unique<Slab>()).get();
    filling_->used = 0;
  }
  Entry& entry = filling_->entries[filling_->used++];
  entry.slab = filling_;
  ++filling_->queued;
  if (filling_->used == kEntriesPerSlab) {
    filling_ = nullptr;
    ++full_slabs_;
  }
  return entry;
}

void OrderedStream::free_entry(const Entry& entry) {
  Slab& slab = *entry.slab;
  if (--slab.queued != 0 || &slab == filling_) return;
  slab.next_free = std::exchange(free_, &slab);
  --full_slabs_;
}

void OrderedStream::push(std::uint64_t time, format::Bytes record, Storage& storage) {
  if (time == 0) return deliver_(record);
  Entry& entry = take_entry();
  entry = {time, record.data(), &storage, nullptr, entry.slab};
  if (tail_ != nullptr && tail_->time <= time) {
    tail_->next = &entry;
  } else {
    runs_.push_back({&entry, next_serial_++});
    std::push_heap(runs_.begin(), runs_.end(), comes_after);
  }
  storage.pin();
  tail_ = &entry;
  horizon_.add_record(time);

  if (used_bytes() <= cap_bytes_) return;
  ++statistics_.early_flushes;
  while (!runs_.empty() && used_bytes() > cap_bytes_ / 4 * 3) deliver_oldest();
}

void OrderedStream::end_round() { deliver_until(horizon_.end_round()); }

void OrderedStream::deliver_until(std::uint64_t time) {
  while (!runs_.empty() && runs_.front().head->time <= time) deliver_oldest();
}

void OrderedStream::deliver_oldest() {
  Entry& entry = *runs_.front().head;
  // Records were read a whole round ago, and have left the cache since.
  constexpr std::ptrdiff_t kAhead = 8;
  if (entry.slab->entries.data() + entry.slab->used - &entry > kAhead)
    __builtin_prefetch((&entry)[kAhead].record);
  // Deliver before unlinking: if the consumer throws, `discard` still finds the entry's pin.
  deliver_(record_at(entry.record));
  if (entry.time < delivered_time_) ++statistics_.late;
  delivered_time_ = std::max(delivered_time_, entry.time);

  if (entry.next != nullptr) {
    runs_.front().head = entry.next;
  } else {
    runs_.front() = runs_.back();
    runs_.pop_back();
  }
  // The front run usually stays in front or near it, which a pop and a push would not exploit.
  for (std::size_t at = 0, child = 1; child < runs_.size(); at = child, child = 2 * at + 1) {
    if (child + 1 < runs_.size() && comes_after(runs_[child], runs_[child + 1])) ++child;
    if (!comes_after(runs_[at], runs_[child])) break;
    std::swap(runs_[at], runs_[child]);
  }
  if (tail_ == &entry) tail_ = nullptr;
  entry.storage->unpin();
  free_entry(entry);
}

void OrderedStream::copy_out() {
  BlockPool::Block* block = nullptr;
  std::span<std::byte> room;
  for (const SortedRun& run : runs_) {
    for (Entry* entry = run.head; entry != nullptr; entry = entry->next) {
      if (dynamic_cast<BlockPool::Block*>(entry->storage) != nullptr) continue;
      const format::Bytes record = record_at(entry->record);
      if (room.size() < record.size()) {
        if (block != nullptr) block->unpin();
        block = &pool_.take();
        room = block->bytes();
      }
      std::copy(record.begin(), record.end(), room.begin());
      entry->record = room.data();
      room = room.subspan(record.size());
      block->pin();
      std::exchange(entry->storage, block)->unpin();
    }
  }
  if (block != nullptr) block->unpin();
}

}  // namespace collect::stream
