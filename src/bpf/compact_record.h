#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "bpf/stage.h"
#include "format/bytes.h"

namespace collect::bpf {

/// Decodes the records of one chunk, whose encoding is described in stage.h.
class CompactDecoder {
 public:
  /// One spare word, so that 8 bytes can be loaded from any offset of the others.
  using Words = std::array<std::uint64_t, kMaxWords + 1>;

  /// Starts on the records that follow a chunk's sequence number.
  void start(format::Bytes records) {
    start_ = next_ = records.data();
    end_ = start_ + records.size() / 8 * 8;
  }
  [[nodiscard]] std::size_t decoded_bytes() const {
    return static_cast<std::size_t>(next_ - start_);
  }
  [[nodiscard]] bool at_end() const { return next_ == end_; }

  /// Moves to the next record; call it only before the end. False if the bytes cannot be a record.
  bool next() {
    header_ = take();
    auto present = static_cast<unsigned>(header_ % (1U << kSlotShift));
    slot_ = (header_ >> kSlotShift) % (1U << (kFlagsShift - kSlotShift));
    // Counting the bits takes longer than this test, which only a chunk's last records fail.
    if (end_ - next_ < kMaxRecordBytes && end_ - next_ < 8 * std::popcount(present)) return false;
    if (slot_ >= kSlots) return false;
    time_ = (present & kHasTime) != 0 ? take() : time_ + (header_ >> kTimeDeltaShift);
    if ((present & kHasTask) != 0) set_task(take());

    const bool is_syscall = slot_ >= kFirstEnterSlot;
    const bool is_exit = slot_ >= kFirstExitSlot;
    const std::size_t syscall_program = is_exit ? kSysExitProgram : kSysEnterProgram;
    words_ = &last_[is_syscall ? syscall_program : slot_];
    for (present >>= kFirstWordBit; present != 0; present &= present - 1) {
      (*words_)[static_cast<std::size_t>(std::countr_zero(present))] = take();
    }
    return true;
  }

  [[nodiscard]] std::size_t slot() const { return slot_; }
  [[nodiscard]] std::uint64_t time() const { return time_; }
  /// The pid and the tid, as in a sample.
  [[nodiscard]] std::uint64_t task() const { return task_; }
  [[nodiscard]] std::uint64_t common_pid() const { return common_pid_; }
  /// common_flags, and common_preempt_count in the byte above it.
  [[nodiscard]] std::uint64_t context() const {
    return (header_ >> kFlagsShift) % (1U << (kTimeDeltaShift - kFlagsShift));
  }
  [[nodiscard]] const Words& words() const { return *words_; }

 private:
  std::uint64_t take() { return format::load<std::uint64_t>(std::exchange(next_, next_ + 8)); }

  void set_task(std::uint64_t task) {
    constexpr std::uint64_t kHalf = UINT32_MAX;
    common_pid_ = (task >> 32) & ~std::uint64_t{kIdReleased};
    task_ = task | ((task & kIdReleased) != 0 ? kHalf : 0) |
            ((task >> 32 & kIdReleased) != 0 ? kHalf << 32 : 0);
  }

  const std::byte* start_ = nullptr;
  const std::byte* next_ = nullptr;
  const std::byte* end_ = nullptr;
  std::uint64_t header_ = 0;
  std::size_t slot_ = 0;
  std::uint64_t time_ = 0;
  std::uint64_t task_ = 0;
  std::uint64_t common_pid_ = 0;
  Words* words_ = nullptr;
  std::array<Words, kMaxPrograms> last_{};
};

}  // namespace collect::bpf
