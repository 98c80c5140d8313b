#pragma once

#include <functional>
#include <map>
#include <vector>

#include "format/schema.h"

namespace collect::decode {

/// Joins samples with their deferred user frames (`perf record --call-graph fp,defer`, Linux 6.19).
///
/// Such a sample's call chain ends in PERF_CONTEXT_USER_DEFERRED and a cookie. When the thread next
/// returns to user mode, the kernel writes the frames in a PERF_RECORD_CALLCHAIN_DEFERRED with that
/// cookie. As in perf, the sample is held until then: holding all other records too would keep the
/// time order, but for as long as the thread sleeps. It runs on its `RecordDecoder`'s thread.
class DeferredStacks {
 public:
  /// Kernel headers before 6.19 lack these.
  static constexpr std::uint32_t kRecordType = 22;
  static constexpr std::uint64_t kContextUserDeferred = static_cast<std::uint64_t>(-640);

  using Deliver = std::function<void(std::size_t event, const format::Sample& sample)>;

  explicit DeferredStacks(Deliver deliver) : deliver_(std::move(deliver)) {}

  static bool is_deferred(const format::Sample& sample) {
    const format::Bytes chain = sample.callchain;
    return chain.size() >= 16 &&
           format::load<std::uint64_t>(&chain[chain.size() - 16]) == kContextUserDeferred;
  }

  /// Copies a sample that `is_deferred`.
  void hold(std::size_t event, const format::Sample& sample);
  /// Takes a PERF_RECORD_CALLCHAIN_DEFERRED, and delivers all that is held for its thread.
  void complete(Tid thread, format::Bytes record);
  /// These deliver samples without user frames, which can no longer come.
  void release(Tid thread) { deliver(thread, 0, {}); }
  void release_all();

 private:
  /// Frames that never come must not take all memory.
  static constexpr std::size_t kMostHeldBytes = std::size_t{64} << 20;

  struct Held {
    std::size_t event;
    format::Sample sample;
    std::uint64_t cookie;
    format::Buffer kernel_chain;
    /// The rest of the record, which `format::user_state_of` expects to follow the chain.
    format::Buffer after_chain;
    std::size_t raw_offset;

    [[nodiscard]] std::size_t bytes() const {
      return sizeof(Held) + kernel_chain.size() + after_chain.size();
    }
  };

  void deliver(Tid thread, std::uint64_t cookie, format::Bytes user_frames);

  Deliver deliver_;
  std::map<Tid, std::vector<Held>> held_;
  std::size_t held_bytes_ = 0;
};

}  // namespace collect::decode
