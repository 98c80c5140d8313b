#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "capture/batch.h"
#include "os/mapping.h"

namespace collect::capture {

/// The bounded pool of batches, and the two lock-free queues that carry them from the readers to
/// the writer and back. Readers are known by their index.
class BatchQueues {
 public:
  struct Message {
    /// A null batch marks the end of this reader's round.
    Batch* batch = nullptr;
    std::size_t reader = 0;
  };

  static std::uint64_t smallest_pool_bytes(std::size_t readers);

  BatchQueues(std::uint64_t pool_bytes, std::size_t readers);
  ~BatchQueues();

  /// Null if there is none to spare. Samples leave a reserve for process records.
  Batch* acquire(Batch::Kind kind);
  /// Blocks until `acquire` is worth trying again.
  void await_spare(Batch::Kind kind) const;
  /// One reader's messages arrive in order.
  void send(const Message& message);
  /// The writer is so far behind that batches should only be sent full.
  [[nodiscard]] bool congested() const;
  /// More batches wait for the writer than one round's trickle would fill.
  [[nodiscard]] bool has_backlog() const;

  [[nodiscard]] std::size_t bytes() const { return memory_.bytes().size(); }
  /// The most messages that can be waiting.
  [[nodiscard]] std::size_t capacity() const { return batches_.size() + readers_; }

  /// Only the writer's thread calls these two.
  std::optional<Message> receive();
  void release(Batch& batch);

 private:
  struct Queues;

  [[nodiscard]] std::ptrdiff_t kept_back_from(Batch::Kind kind) const;

  os::Mapping memory_;
  std::vector<Batch> batches_;
  std::size_t readers_;
  std::unique_ptr<Queues> queues_;
  std::atomic<std::ptrdiff_t> spare_ = 0;
  std::atomic<std::size_t> in_transit_ = 0;
  /// Used batches are taken before untouched ones, so memory follows the backlog, not the bound.
  std::atomic<std::size_t> first_untouched_ = 0;
};

}  // namespace collect::capture
