#include <collect/counter.h>

#include "count/counting_run.h"

namespace collect {

class Counter::Parts : public count::CountingRun {
 public:
  using CountingRun::CountingRun;
};

Counter::Counter(CountOptions options) : parts_(std::make_unique<Parts>(std::move(options))) {}

Counter::~Counter() = default;

void Counter::start(const std::function<void()>& launch) { parts_->start(launch); }

void Counter::pause() { parts_->set_counting(false); }

void Counter::resume() { parts_->set_counting(true); }

void Counter::stop() { parts_->stop(); }

std::vector<Count> Counter::read() { return parts_->read().counts; }

int Counter::fd() const { return parts_->fd(); }

std::vector<std::string> Counter::take_notes() { return parts_->take_notes(); }

bool Counter::finished() { return parts_->finished(); }

}  // namespace collect
