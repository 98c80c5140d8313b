#include <collect/collector.h>

#include "analysis/typed_records.h"
#include "collector/run.h"
#include "collector/validate.h"
#include "stream/handoff.h"

namespace collect {

/// The control thread. It sets the run up, attends to it, and ends it when anything asks for that.
class Collector::Controller {
 public:
  Controller(Options options, RunPlan plan, RecordHandlers handlers) {
    collector::validate(options, handlers || !plan.sinks.empty());
    news_.add(notes_.bell().fd(), os::PollSet::Role::foreign);
    if (handlers) {
      handoff_ = std::make_unique<stream::Handoff>(records_.emplace(std::move(handlers)));
      plan.consumer = handoff_.get();
      news_.add(handoff_->fd(), os::PollSet::Role::foreign);
    }
    worker_.start("collect/control", [this] { step(); });
    try {
      call([&] { run_.emplace(std::move(options), std::move(plan), requests_, notes_); });
    } catch (...) {
      worker_.join();
      throw;
    }
  }

  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;

  ~Controller() {
    const stream::Handoff::Leeway leeway(handoff_.get());
    requests_.stop(StopReason::requested);
    if (state_ != State::idle) done_.wait();
    worker_.post([this] { run_.reset(); });
    worker_.join();
  }

  void start(const std::function<void()>& launch) {
    if (std::exchange(started_, true)) throw UsageError("a collector can be started only once");
    call([this] { run_->arm(); });
    if (launch) launch();
    call([this] {
      run_->begin();
      state_ = State::recording;
    });
  }

  /// Does nothing unless the run is recording. A failure ends the run.
  void while_recording(const std::function<void(collector::Run&)>& job) {
    if (requests_.stopping()) return;
    call([&] { guarded([&] { job(*run_); }); });
  }

  void snapshot() {
    while_recording([](collector::Run& run) { run.snapshot(); });
    if (!requests_.stopping() || state_ == State::idle) return;
    // The end of the run then does what was asked.
    const stream::Handoff::Leeway leeway(handoff_.get());
    std::shared_future(done_).wait();
  }

  Summary wait() {
    if (state_ == State::idle) throw UsageError("the collector has not been started");
    for (bool last = !handoff_; !last;) {
      std::array<pollfd, 2> fds = {{{handoff_->fd(), POLLIN, 0}, {ended_.fd(), POLLIN, 0}}};
      os::poll(fds, std::chrono::hours(1));
      last = fds[1].revents != 0;
      dispatch();
    }
    return std::shared_future(done_).get();
  }

  void dispatch() {
    if (handoff_) handoff_->dispatch();
  }

  [[nodiscard]] Progress progress() const {
    if (state_ == State::finished) return std::shared_future(done_).get().total;
    return state_ == State::idle ? Progress{} : run_->progress();
  }

  [[nodiscard]] bool finished() const { return state_ == State::finished; }
  [[nodiscard]] int fd() const { return news_.fd(); }
  capture::Requests& requests() { return requests_; }
  os::Notes& notes() { return notes_; }

 private:
  enum class State { idle, recording, finished };

  void call(std::function<void()> job) {
    const stream::Handoff::Leeway leeway(handoff_.get());
    worker_.post(std::move(job)).get();
  }

  void guarded(const std::function<void()>& job) {
    try {
      if (state_ == State::recording) job();
    } catch (const std::exception& error) {
      requests_.fail(error);
    }
  }

  void step() {
    Clock::duration pause = std::chrono::hours(1);
    if (!requests_.stopping()) guarded([&] { pause = run_->attend(); });
    if (state_ == State::recording && requests_.stopping()) {
      summary_.set_value(run_->finish());
      state_ = State::finished;
      ended_.ring();
      notes_.bell().ring();
    }
    worker_.bell().wait(pause);
  }

  os::Notes notes_;
  os::Doorbell ended_;
  os::PollSet news_;
  std::optional<analysis::TypedRecords> records_;
  std::unique_ptr<stream::Handoff> handoff_;
  os::Worker worker_;
  capture::Requests requests_{worker_.bell()};
  std::optional<collector::Run> run_;
  std::promise<Summary> summary_;
  std::shared_future<Summary> done_ = summary_.get_future();
  bool started_ = false;
  std::atomic<State> state_ = State::idle;
};

std::string_view version() { return COLLECT_VERSION; }

Collector::Collector(Options options) : Collector(std::move(options), Receivers{}) {}

Collector::Collector(Options options, Receivers receivers)
    : Collector(std::move(options), {.sinks = std::move(receivers.sinks)},
                std::move(receivers.records)) {}

Collector::Collector(Options options, const RunPlan& plan, RecordHandlers handlers)
    : controller_(std::make_unique<Controller>(std::move(options), plan, std::move(handlers))) {}

Collector::~Collector() = default;

void Collector::start(const std::function<void()>& launch) { controller_->start(launch); }

void Collector::pause() {
  controller_->while_recording([](collector::Run& run) { run.set_sampling(false); });
}

void Collector::resume() {
  controller_->while_recording([](collector::Run& run) { run.set_sampling(true); });
}

void Collector::snapshot() { controller_->snapshot(); }

void Collector::stop(StopReason reason) { controller_->requests().stop(reason); }

int Collector::fd() const { return controller_->fd(); }

void Collector::dispatch() { controller_->dispatch(); }

std::vector<std::string> Collector::take_notes() {
  auto notes = controller_->notes().take_new();
  if (finished()) controller_->notes().bell().ring();
  return notes;
}

Progress Collector::progress() const { return controller_->progress(); }

bool Collector::finished() const { return controller_->finished(); }

Summary Collector::wait() { return controller_->wait(); }

}  // namespace collect
