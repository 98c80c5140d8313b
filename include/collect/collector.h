#pragma once

#include <collect/options.h>
#include <collect/summary.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace collect {

namespace stream {
class Consumer;
}

/// The library's version, such as "1.2.3".
std::string_view version();

/// Records perf events into a perf.data file or stream, on threads of its own.
///
/// Call `start()` once; `wait()` only after it has returned. Any thread may make any other call.
/// It prints nothing and installs no signal handler.
class Collector {
 public:
  /// Checks the options and the events against this machine. Throws `UsageError` or `Error`.
  explicit Collector(Options options);
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;
  /// Stops a run that is still going. Closing tracepoints takes the kernel some 50 ms each.
  ~Collector();

  /// Returns once the whole target is being recorded. `launch` is called at that point, to let a
  /// waiting command go. If it or anything before it throws, no file is created or changed.
  void start(const std::function<void()>& launch = {});

  /// These return once every CPU has switched. Process records flow during a pause.
  void pause();
  void resume();

  /// Writes a flight recorder's dump, or starts a rotation's next file, and returns when the
  /// finished file has its name. Does nothing in other runs.
  void snapshot();

  /// Asks the run to end, and returns at once. The first reason counts.
  void stop(StopReason reason = StopReason::requested);

  /// Polls readable when there are notes to take, and once the run has finished.
  [[nodiscard]] int fd() const;
  /// The notes that are new since the last call.
  std::vector<std::string> take_notes();
  [[nodiscard]] Progress progress() const;
  /// Whether the output is complete, so that `wait()` would not block.
  [[nodiscard]] bool finished() const;

  /// Blocks until the run has ended. A failure while recording is in the summary, not thrown.
  Summary wait();

 private:
  friend class LiveCollector;
  class Controller;

  Collector(Options options, stream::Consumer* consumer);

  std::unique_ptr<Controller> controller_;
};

}  // namespace collect
