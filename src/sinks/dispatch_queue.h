#pragma once

#include <condition_variable>
#include <mutex>

#include "os/event_fd.h"
#include "stream/consumer.h"

namespace collect::sinks {

/// Carries an ordered stream from the writer's thread to a consumer on the library user's thread,
/// so that the user's handlers need no locks and never run at real-time priority. When the user
/// falls behind, the writer waits.
class DispatchQueue final : public stream::Consumer {
 public:
  /// While one of these exists, the writer lets the queue grow instead of waiting. The user's
  /// thread holds one whenever it waits for the writer, or the two would wait for each other.
  class NoBlockScope {
   public:
    explicit NoBlockScope(DispatchQueue* queue);
    NoBlockScope(const NoBlockScope&) = delete;
    NoBlockScope& operator=(const NoBlockScope&) = delete;
    ~NoBlockScope();

   private:
    DispatchQueue* dispatch_queue_;
  };

  explicit DispatchQueue(stream::Consumer& consumer) : consumer_(consumer) {}

  void begin(const format::Metadata& metadata, const format::Schema& schema) override;
  void take(format::Bytes record) override;
  void pause() override;
  void end() override;

  /// Polls readable while records wait.
  [[nodiscard]] int fd() const { return wakeup_.fd(); }
  /// Gives the consumer what is waiting. If it throws, the next call goes on after that record.
  void dispatch();

 private:
  stream::Consumer& consumer_;
  os::EventFd wakeup_;
  /// Only the writer's thread uses this.
  format::Buffer filling_;

  /// Shared by the two threads, under `mutex_`.
  std::mutex mutex_;
  std::condition_variable has_room_;
  format::Buffer waiting_;
  unsigned no_block_scopes_ = 0;
  bool stream_ended_ = false;
  format::Metadata metadata_;

  /// Only for the thread in `dispatch`, under `dispatching_`.
  std::mutex dispatching_;
  std::optional<format::Schema> schema_;
  format::Buffer taken_;
  /// How much of `taken_` the consumer has had.
  std::size_t dispatched_ = 0;
  bool consumer_ended_ = false;
};

}  // namespace collect::sinks
