#pragma once

#include <collect/summary.h>

#include "record/controller.h"

namespace collect::tool {

/// A recording or a count, as the supervisor sees it. Each call means the same as `Collector`'s
/// call of that name, and any thread may make it.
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
  /// Returns when the output is finished.
  virtual void await_end() = 0;
  [[nodiscard]] virtual int fd() const = 0;
  virtual std::vector<std::string> take_notes() = 0;
  virtual std::vector<Dump> take_dumps() { return {}; }
  [[nodiscard]] virtual Progress progress() const = 0;
  [[nodiscard]] virtual bool finished() const = 0;
};

/// The engine of record, trace and top. It only forwards to the library's controller.
class RecordingEngine final : public Engine {
 public:
  explicit RecordingEngine(record::Controller& controller) : controller_(controller) {}

  void start(const std::function<void()>& launch) override { controller_.start(launch); }
  void pause() override { controller_.pause(); }
  void resume() override { controller_.resume(); }
  void snapshot() override { controller_.snapshot(); }
  void stop(StopReason reason) override { controller_.stop(reason); }
  void await_end() override { controller_.wait(); }
  [[nodiscard]] int fd() const override { return controller_.fd(); }
  std::vector<std::string> take_notes() override { return controller_.take_notes(); }
  std::vector<Dump> take_dumps() override { return controller_.take_dumps(); }
  [[nodiscard]] Progress progress() const override { return controller_.progress(); }
  [[nodiscard]] bool finished() const override { return controller_.finished(); }

 private:
  record::Controller& controller_;
};

}  // namespace collect::tool
