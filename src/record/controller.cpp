#include "record/controller.h"

#include <array>

#include "record/validate.h"

namespace collect::record {

using NoBlockScope = sinks::DispatchQueue::NoBlockScope;

Controller::Controller(Options options, RunPlan plan, stream::Consumer* dispatched) {
  validate(options, dispatched != nullptr || !plan.sinks.empty());
  readiness_.add(notes_.wakeup().fd(), os::PollSet::Role::foreign);
  if (dispatched != nullptr) {
    dispatch_queue_ = std::make_unique<sinks::DispatchQueue>(*dispatched);
    plan.consumer = dispatch_queue_.get();
    readiness_.add(dispatch_queue_->fd(), os::PollSet::Role::foreign);
  }
  worker_.start("collect/control", [this] { step(); });
  try {
    call([&] { run_.emplace(std::move(options), std::move(plan), requests_, notes_, dumps_); });
  } catch (...) {
    worker_.join();
    throw;
  }
}

Controller::~Controller() {
  const NoBlockScope no_block(dispatch_queue_.get());
  requests_.stop(StopReason::requested);
  if (state_ != State::idle) done_.wait();
  worker_.post([this] { run_.reset(); });
  worker_.join();
}

void Controller::start(const std::function<void()>& launch) {
  if (std::exchange(started_, true)) throw UsageError("a collector can be started only once");
  call([this] { run_->arm(); });
  if (launch) launch();
  call([this] {
    run_->begin();
    state_ = State::recording;
  });
}

void Controller::pause() {
  call_while_recording([](Run& run) { run.set_sampling(false); });
}

void Controller::resume() {
  call_while_recording([](Run& run) { run.set_sampling(true); });
}

void Controller::snapshot() {
  call_while_recording([](Run& run) { run.snapshot(); });
  if (!requests_.stopping() || state_ == State::idle) return;
  // A run that is stopping finishes its file anyway, so waiting for that gives the snapshot.
  const NoBlockScope no_block(dispatch_queue_.get());
  std::shared_future(done_).wait();
}

void Controller::dispatch() {
  if (dispatch_queue_) dispatch_queue_->dispatch();
}

std::vector<std::string> Controller::take_notes() {
  auto notes = notes_.take_new();
  // Taking the notes has cleared the eventfd, but `fd()` must stay readable once the run is over.
  if (finished()) notes_.wakeup().signal();
  return notes;
}

Progress Controller::progress() const {
  if (state_ == State::finished) return std::shared_future(done_).get().total;
  return state_ == State::idle ? Progress{} : run_->progress();
}

Summary Controller::wait() {
  if (state_ == State::idle) throw UsageError("the collector has not been started");
  for (bool last = !dispatch_queue_; !last;) {
    std::array<pollfd, 2> fds = {{{dispatch_queue_->fd(), POLLIN, 0}, {ended_.fd(), POLLIN, 0}}};
    os::poll(fds, std::chrono::hours(1));
    last = fds[1].revents != 0;
    dispatch();
  }
  return std::shared_future(done_).get();
}

void Controller::call(std::function<void()> job) {
  // The job may wait for the writer, which must then not wait for this thread to dispatch.
  const NoBlockScope no_block(dispatch_queue_.get());
  worker_.post(std::move(job)).get();
}

void Controller::call_while_recording(const std::function<void(Run&)>& job) {
  if (requests_.stopping()) return;
  call([&] { run_or_fail([&] { job(*run_); }); });
}

void Controller::run_or_fail(const std::function<void()>& job) {
  try {
    if (state_ == State::recording) job();
  } catch (const std::exception& error) {
    requests_.fail(error);
  }
}

void Controller::step() {
  Clock::duration timeout = std::chrono::hours(1);
  if (!requests_.stopping()) run_or_fail([&] { timeout = run_->do_due_work(); });
  if (state_ == State::recording && requests_.stopping()) {
    summary_.set_value(run_->finish());
    state_ = State::finished;
    ended_.signal();
    notes_.wakeup().signal();
  }
  worker_.wakeup().wait(timeout);
}

}  // namespace collect::record
