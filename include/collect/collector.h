#pragma once

#include <collect/options.h>
#include <collect/records.h>
#include <collect/sink.h>
#include <collect/summary.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace collect {

/// The library's version, such as "1.2.3".
std::string_view version();

/// Who gets a run's records besides its output. A flight recorder must not have any.
struct Receivers {
  /// Called only from within `Collector::dispatch()` and `wait()`, and so on the caller's thread.
  /// If neither is called, the buffer fills, and then samples are dropped and counted.
  RecordHandlers records{};
  /// The sinks must outlive the collector.
  std::vector<BatchSink*> sinks{};
};

/// Records perf events into a perf.data file or stream, or for receivers, on threads of its own.
///
/// Call `start()` once; `wait()` only after it has returned. Any thread may make any other call.
/// It prints nothing, installs no signal handler, and changes nothing process-wide but what
/// `Resources::raise_limits` allows.
class Collector {
 public:
  /// Checks the options and the events against this machine. Throws `UsageError` or `Error`.
  explicit Collector(Options options);
  Collector(Options options, Receivers receivers);
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;
  /// Stops a run that is still going. Closing tracepoints takes the kernel some 50 ms each.
  ~Collector();

  /// Returns once the whole target is being recorded. `launch` is called at that point, to let a
  /// waiting command exec. If `launch` or an earlier step throws, no file is created or changed.
  void start(const std::function<void()>& launch = {});

  /// These return once they apply on every CPU. Process records are still written during a pause.
  void pause();
  void resume();

  /// Writes a flight recorder's dump, or starts a rotation's next file, and returns when the
  /// finished file has its name. With record handlers, every record from before the call is
  /// then ready to be dispatched.
  void snapshot();

  /// Asks the run to end, and returns at once. Only the first reason is kept.
  void stop(StopReason reason = StopReason::requested);

  /// Polls readable when there are records to dispatch or notes to take, and once the run has
  /// finished.
  [[nodiscard]] int fd() const;
  /// Calls the record handlers for what is waiting, and never blocks. A handler may make any call
  /// but this one and `wait()`. If a handler throws, the next call resumes after that record.
  void dispatch();
  /// The notes that are new since the last call.
  std::vector<std::string> take_notes();
  /// The same for a flight recorder's dumps. Each makes `fd()` readable, until `take_notes()`.
  std::vector<Dump> take_dumps();
  [[nodiscard]] Progress progress() const;
  /// Whether the output is complete, so that `wait()` would not block.
  [[nodiscard]] bool finished() const;

  /// Dispatches until the run has ended and no record is left. A failure while recording is in the
  /// summary, not thrown.
  Summary wait();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace collect
