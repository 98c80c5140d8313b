#include "collector/outlet.h"

#include "event/toggles.h"
#include "os/limits.h"
#include "os/scheduling.h"
#include "target/tasks.h"

namespace collect::collector {
namespace {

std::unique_ptr<output::FileSink> open_files(const Options& options,
                                             const format::Metadata& metadata,
                                             capture::Ledger& ledger, os::Notes& notes) {
  if (!options.output.enabled) return nullptr;
  // Under a limit on locked memory its buffer stays unpinned: the rings make better use of the
  // pages.
  auto files = std::make_unique<output::FileSink>(options.output, metadata, ledger,
                                                  !os::lockable_bytes(), notes);
  if (files->tasks() != nullptr && target::names_tasks(options.target)) {
    files->tasks()->ignore_children([&target = options.target](Tid parent) {
      return !target.inherit || target.per_thread ||
             std::count(target.threads.begin(), target.threads.end(), parent) != 0;
    });
  }
  return files;
}

}  // namespace

Outlet::Outlet(const Options& options, const RunPlan& plan, const format::Metadata& metadata,
               capture::Pipeline& pipeline, os::Notes& notes)
    : files_(open_files(options, metadata, pipeline.ledger, notes)),
      sinks_(files_.get(), plan.sinks, metadata) {
  if (!pipeline.ordered) return;
  const bool repacks = files_ || !plan.sinks.empty();
  if (repacks) {
    fork_.add(repacker_.emplace(pipeline, sinks_, options.output.compression_level,
                                [this] { files_->rotate(); }));
  }
  if (plan.consumer != nullptr) fork_.add(*plan.consumer);
  if (plan.consumer_is_slow) os::leave_realtime();
  stream::Consumer* first = &fork_;
  if (plan.events.empty() && event::has_toggles(pipeline.events)) {
    first = &gate_.emplace(pipeline, !target::names_tasks(options.target), fork_);
  }
  ordered_.emplace(metadata, pipeline, *first, !repacks);
}

capture::Sink& Outlet::entrance() {
  if (ordered_) return *ordered_;
  return sinks_;
}

void Outlet::Fork::begin(const format::Metadata& metadata, const format::Schema& schema) {
  for (stream::Consumer* consumer : consumers_) consumer->begin(metadata, schema);
}

void Outlet::Fork::take(format::Bytes record) {
  for (stream::Consumer* consumer : consumers_) consumer->take(record);
}

void Outlet::Fork::pause() {
  for (stream::Consumer* consumer : consumers_) consumer->pause();
}

void Outlet::Fork::end() {
  for (stream::Consumer* consumer : consumers_) consumer->end();
}

}  // namespace collect::collector
