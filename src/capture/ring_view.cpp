#include "capture/ring_view.h"

#include <algorithm>
#include <atomic>

#include "format/record.h"

namespace collect::capture {

std::uint64_t RingView::head() const {
  // Acquire: the kernel writes the records first, and then the head that covers them.
  return std::atomic_ref(control_->data_head).load(std::memory_order_acquire);
}

std::uint64_t RingView::tail() const {
  // Relaxed: only this side writes it.
  return std::atomic_ref(control_->data_tail).load(std::memory_order_relaxed);
}

void RingView::release(std::uint64_t tail) {
  // Release: our reads must be done before the kernel may write over those bytes.
  std::atomic_ref(control_->data_tail).store(tail, std::memory_order_release);
}

std::optional<std::size_t> RingView::record_size(std::uint64_t position, std::uint64_t head) const {
  const std::size_t bytes = format::header_of(data_.subspan(position & (size() - 1))).size;
  if (bytes < format::kHeaderBytes || bytes % 8 != 0 || bytes > head - position ||
      head - position > size()) {
    return std::nullopt;
  }
  return bytes;
}

void RingView::copy(std::uint64_t position, std::span<std::byte> to) const {
  const std::size_t start = position & (size() - 1);
  const std::size_t first = std::min(to.size(), size() - start);
  std::copy_n(data_.data() + start, first, to.data());
  std::copy_n(data_.data(), to.size() - first, to.data() + first);
}

format::Buffer RingView::newest_records(std::uint64_t& since) const {
  const std::uint64_t newest = head();
  format::Buffer raw(std::min<std::uint64_t>(since - newest, size()));
  copy(newest, raw);
  since = newest;
  // Pausing does not wait for a write under way on another CPU, which takes the oldest bytes.
  const std::uint64_t overwritten = std::min<std::uint64_t>(newest - head(), size());
  raw.resize(std::min<std::uint64_t>(raw.size(), size() - overwritten));

  format::Buffer records(raw.size());
  auto oldest = records.end();
  format::for_each_record(raw, [&](format::Bytes record) {
    oldest = std::copy_backward(record.begin(), record.end(), oldest);
  });
  records.erase(records.begin(), oldest);
  return records;
}

}  // namespace collect::capture
