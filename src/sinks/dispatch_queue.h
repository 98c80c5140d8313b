#pragma once

#include <condition_variable>
#include <mutex>

#include "os/event_fd.h"
#include "stream/consumer.h"

namespace collect::sinks {

/// Carries an ordered stream from the writer's thread to a consumer on the caller's. When the
/// caller falls behind, the writer waits.
class DispatchQueue final : public stream::Consumer {
 public:
  /// While one of these exists the writer does not wait, since the caller may be waiting for it.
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
  void end() override { pause(); }

  /// Polls readable while records wait.
  [[nodiscard]] int fd() const { return wakeup_.fd(); }
  /// Gives the consumer what is waiting. If it throws, the next call goes on after that record.
  void dispatch();

 private:
  stream::Consumer& consumer_;
  os::EventFd wakeup_;
  /// The writer's.
  format::Buffer filling_;

  std::mutex mutex_;
  std::condition_variable has_room_;
  format::Buffer waiting_;
  unsigned no_block_scopes_ = 0;
  format::Metadata metadata_;

  /// The dispatcher's.
  std::mutex dispatching_;
  std::optional<format::Schema> schema_;
  format::Buffer taken_;
  std::size_t dispatched_ = 0;
};

}  // namespace collect::sinks
