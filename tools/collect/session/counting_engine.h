#pragma once

#include <set>

#include "count/timed_counter.h"
#include "session/engine.h"

namespace collect::tool {

/// Lets the supervisor drive a counter as it drives a recording.
class CountingEngine final : public Engine {
 public:
  /// `noted` holds the notes of earlier runs, which are not given again.
  CountingEngine(count::TimedCounter& counter, std::set<std::string>& noted)
      : counter_(counter), noted_(noted) {}

  void start(const std::function<void()>& launch) override { counter_.start(launch); }
  void pause() override { counter_.pause(); }
  void resume() override { counter_.resume(); }
  void snapshot() override {}
  void stop(StopReason reason) override { counter_.stop(reason); }
  void await_end() override { counter_.await_end(); }
  [[nodiscard]] int fd() const override { return counter_.fd(); }
  std::vector<std::string> take_notes() override {
    std::vector<std::string> notes = counter_.take_notes();
    std::erase_if(notes, [&](const std::string& note) { return !noted_.insert(note).second; });
    return notes;
  }
  [[nodiscard]] Progress progress() const override {
    Progress progress;
    progress.activity = counter_.reports_written();
    return progress;
  }
  [[nodiscard]] bool finished() const override { return counter_.finished(); }

 private:
  count::TimedCounter& counter_;
  std::set<std::string>& noted_;
};

}  // namespace collect::tool
