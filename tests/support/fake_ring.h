#pragma once

#include <atomic>
#include <vector>

#include "capture/ring_view.h"
#include "format/record.h"

namespace collect::test {

/// A ring in plain memory, with the kernel's side played by the test.
class FakeRing {
 public:
  explicit FakeRing(std::size_t size, std::uint64_t start = 0) : data_(size) {
    control_.data_head = control_.data_tail = start;
  }

  /// False if it does not fit. As in the kernel, the ring never fills to its last byte.
  bool write(format::Bytes record) {
    const std::uint64_t head = view().head();
    if (head - std::atomic_ref(control_.data_tail).load() + record.size() >= data_.size())
      return false;
    put(head, record);
    std::atomic_ref(control_.data_head).store(head + record.size());
    return true;
  }

  void write_backward(format::Bytes record) { put(control_.data_head -= record.size(), record); }

  capture::RingView view() { return {control_, data_}; }

 private:
  void put(std::uint64_t position, format::Bytes record) {
    for (const std::byte byte : record) data_[position++ % data_.size()] = byte;
  }

  perf_event_mmap_page control_{};
  format::Buffer data_;
};

/// A sample of `size` bytes, for the layout without CPU.
inline format::Buffer sample(std::uint64_t id, int tid, std::uint64_t time, std::size_t size = 40) {
  format::Buffer record;
  format::append_record(record, PERF_RECORD_SAMPLE, 0, [&](format::Encoder& out) {
    out.u64(id).u64(0).u32(tid).u32(tid).u64(time);
    for (std::size_t i = 40; i < size; ++i) out.u8(i + time);
  });
  return record;
}

}  // namespace collect::test
