#include <collect/collector.h>

#include "api/typed_records.h"
#include "record/controller.h"

namespace collect {

struct Collector::Parts {
  Parts(Options options, Receivers receivers)
      : records(receivers.records
                    ? std::make_unique<api::TypedRecords>(std::move(receivers.records))
                    : nullptr),
        controller(std::move(options), {.sinks = std::move(receivers.sinks)}, records.get()) {}

  /// Calls the record handlers; null if there are none.
  std::unique_ptr<api::TypedRecords> records;
  record::Controller controller;
};

Collector::Collector(Options options) : Collector(std::move(options), Receivers{}) {}
Collector::Collector(Options options, Receivers receivers)
    : parts_(std::make_unique<Parts>(std::move(options), std::move(receivers))) {}
Collector::~Collector() = default;

void Collector::start(const std::function<void()>& launch) { parts_->controller.start(launch); }
void Collector::pause() { parts_->controller.pause(); }
void Collector::resume() { parts_->controller.resume(); }
void Collector::snapshot() { parts_->controller.snapshot(); }
void Collector::stop(StopReason reason) { parts_->controller.stop(reason); }
int Collector::fd() const { return parts_->controller.fd(); }
void Collector::dispatch() { parts_->controller.dispatch(); }
std::vector<std::string> Collector::take_notes() { return parts_->controller.take_notes(); }
std::vector<Dump> Collector::take_dumps() { return parts_->controller.take_dumps(); }
Progress Collector::progress() const { return parts_->controller.progress(); }
bool Collector::finished() const { return parts_->controller.finished(); }
Summary Collector::wait() { return parts_->controller.wait(); }

}  // namespace collect
