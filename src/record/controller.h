#pragma once

#include <collect/summary.h>

#include <atomic>
#include <functional>
#include <future>
#include <optional>

#include "os/poll_set.h"
#include "record/run.h"
#include "sinks/dispatch_queue.h"

namespace collect::record {

/// The thread collect/control, which owns a `Run`: it sets the run up, does its timed work, and
/// ends it on a request. It has a thread of its own so that real-time priority and CPU affinity
/// never touch the caller's. Any thread may make the public calls, which mean what `Collector`'s
/// do.
class Controller {
 public:
  /// `dispatched` gets the records in time order, on the thread that calls `dispatch` or `wait`.
  /// It must outlive the controller.
  explicit Controller(Options options, RunPlan plan = {}, stream::Consumer* dispatched = nullptr);
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  ~Controller();

  void start(const std::function<void()>& launch);
  void pause();
  void resume();
  void snapshot();
  void stop(StopReason reason = StopReason::requested) { requests_.stop(reason); }

  [[nodiscard]] int fd() const { return readiness_.fd(); }
  void dispatch();
  std::vector<std::string> take_notes();
  std::vector<Dump> take_dumps() { return dumps_.take_new(); }
  [[nodiscard]] Progress progress() const;
  [[nodiscard]] bool finished() const { return state_ == State::finished; }
  Summary wait();

 private:
  enum class State { idle, recording, finished };

  /// Runs `job` on the control thread and waits for it.
  void call(std::function<void()> job);
  /// The same, but it does nothing unless the run is recording, and a failure ends the run.
  void call_while_recording(const std::function<void(Run&)>& job);
  void run_or_fail(const std::function<void()>& job);
  void step();

  os::Notes notes_;
  DumpLog dumps_{notes_.wakeup()};
  os::EventFd ended_;
  /// Readable when there are notes or records for the caller.
  os::PollSet readiness_;
  std::unique_ptr<sinks::DispatchQueue> dispatch_queue_;
  os::Worker worker_;
  capture::Requests requests_{worker_.wakeup()};
  std::optional<Run> run_;
  std::promise<Summary> summary_;
  std::shared_future<Summary> done_ = summary_.get_future();
  bool started_ = false;
  std::atomic<State> state_ = State::idle;
};

}  // namespace collect::record
