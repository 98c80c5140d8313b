#include <collect/collector.h>

#include "api/typed_records.h"
#include "record/run.h"
#include "record/validate.h"
#include "sinks/dispatch_queue.h"

namespace collect {

/// The control thread. It sets the run up, attends to it, and ends it when anything asks for that.
class Collector::Controller {
 public:
  Controller(Options options, RunPlan plan, RecordHandlers handlers) {
    record::validate(options, handlers || !plan.sinks.empty());
    news_.add(notes_.wakeup().fd(), os::PollSet::Role::foreign);
    if (handlers) {
      dispatch_queue_ =
          std::make_unique<sinks::DispatchQueue>(records_.emplace(std::move(handlers)));
      plan.consumer = dispatch_queue_.get();
      news_.add(dispatch_queue_->fd(), os::PollSet::Role::foreign);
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
    const sinks::DispatchQueue::NoBlockScope no_block(dispatch_queue_.get());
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
  void while_recording(const std::function<void(record::Run&)>& job) {
    if (requests_.stopping()) return;
    call([&] { guarded([&] { job(*run_); }); });
  }

  void snapshot() {
    while_recording([](record::Run& run) { run.snapshot(); });
    if (!requests_.stopping() || state_ == State::idle) return;
    // The end of the run then does what was asked.
    const sinks::DispatchQueue::NoBlockScope no_block(dispatch_queue_.get());
    std::shared_future(done_).wait();
  }

  Summary wait() {
    if (state_ == State::idle) throw UsageError("the collector has not been started");
    for (bool last = !dispatch_queue_; !last;) {
      std::array<pollfd, 2> fds = {{{dispatch_queue_->fd(), POLLIN, 0}, {ended_.fd(), POLLIN, 0}}};
      os::poll(fds, std::chrono::hours(1));
      last = fds[1].revents != 0;
      dispatch();
    }
    return std::shared_future(done_).get();
  }

  void dispatch() {
    if (dispatch_queue_) dispatch_queue_->dispatch();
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
    const sinks::DispatchQueue::NoBlockScope no_block(dispatch_queue_.get());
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
      ended_.signal();
      notes_.wakeup().signal();
    }
    worker_.wakeup().wait(pause);
  }

  os::Notes notes_;
  os::EventFd ended_;
  os::PollSet news_;
  std::optional<api::TypedRecords> records_;
  std::unique_ptr<sinks::DispatchQueue> dispatch_queue_;
  os::Worker worker_;
  capture::Requests requests_{worker_.wakeup()};
  std::optional<record::Run> run_;
  std::promise<Summary> summary_;
  std::shared_future<Summary> done_ = summary_.get_future();
  bool started_ = false;
  std::atomic<State> state_ = State::idle;
};

Collector::Collector(Options options) : Collector(std::move(options), Receivers{}) {}

Collector::Collector(Options options, Receivers receivers)
    : Collector(std::move(options), {.sinks = std::move(receivers.sinks)},
                std::move(receivers.records)) {}

Collector::Collector(Options options, const RunPlan& plan, RecordHandlers handlers)
    : controller_(std::make_unique<Controller>(std::move(options), plan, std::move(handlers))) {}

Collector::~Collector() = default;

void Collector::start(const std::function<void()>& launch) { controller_->start(launch); }

void Collector::pause() {
  controller_->while_recording([](record::Run& run) { run.set_sampling(false); });
}

void Collector::resume() {
  controller_->while_recording([](record::Run& run) { run.set_sampling(true); });
}

void Collector::snapshot() { controller_->snapshot(); }

void Collector::stop(StopReason reason) { controller_->requests().stop(reason); }

int Collector::fd() const { return controller_->fd(); }

void Collector::dispatch() { controller_->dispatch(); }

std::vector<std::string> Collector::take_notes() {
  auto notes = controller_->notes().take_new();
  if (finished()) controller_->notes().wakeup().signal();
  return notes;
}

Progress Collector::progress() const { return controller_->progress(); }

bool Collector::finished() const { return controller_->finished(); }

Summary Collector::wait() { return controller_->wait(); }

}  // namespace collect
