#pragma once

#include <collect/summary.h>

#include "record/controller.h"

namespace collect::tool {

/// What the supervisor drives. The calls mean what `Collector`'s do, and any thread may make them.
class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  virtual void start(const std::function<void()>& launch) = 0;
  virtual void pause() = 0;
  virtual void resume() = 0;
  virtual void snapshot() = 0;
  virtual void stop(StopReason reason) = 0;
  virtual void await_end() = 0;
  [[nodiscard]] virtual int fd() const = 0;
  virtual std::vector<std::string> take_notes() = 0;
  [[nodiscard]] virtual Progress progress() const = 0;
  [[nodiscard]] virtual bool finished() const = 0;
};

class RecordingEngine final : public Engine {
 public:
  explicit RecordingEngine(record::Controller& collector) : collector_(collector) {}

  void start(const std::function<void()>& launch) override { collector_.start(launch); }
  void pause() override { collector_.pause(); }
  void resume() override { collector_.resume(); }
  void snapshot() override { collector_.snapshot(); }
  void stop(StopReason reason) override { collector_.stop(reason); }
  void await_end() override { collector_.wait(); }
  [[nodiscard]] int fd() const override { return collector_.fd(); }
  std::vector<std::string> take_notes() override { return collector_.take_notes(); }
  [[nodiscard]] Progress progress() const override { return collector_.progress(); }
  [[nodiscard]] bool finished() const override { return collector_.finished(); }

 private:
  record::Controller& collector_;
};

}  // namespace collect::tool
