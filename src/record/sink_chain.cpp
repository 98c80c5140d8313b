#include "record/sink_chain.h"

#include "event/toggles.h"
#include "os/limits.h"
#include "os/scheduling.h"
#include "tasks/tasks.h"

namespace collect::record {
namespace {

std::unique_ptr<sinks::FileSink> open_files(const Options& options,
                                            const format::Metadata& metadata,
                                            capture::Ledger& ledger, os::Notes& notes) {
  if (!options.output.enabled) return nullptr;
  // Under a limit on locked memory its buffer stays unpinned: the rings make better use of the
  // pages.
  auto files = std::make_unique<sinks::FileSink>(options.output, metadata, ledger,
                                                 !os::lockable_bytes(), notes);
  if (files->tasks() != nullptr && tasks::names_tasks(options.target)) {
    files->tasks()->ignore_children([&target = options.target](Tid parent) {
      return !target.inherit || target.per_thread ||
             std::count(target.threads.begin(), target.threads.end(), parent) != 0;
    });
  }
  return files;
}

}  // namespace

SinkChain::SinkChain(const Options& options, const RunPlan& plan, const format::Metadata& metadata,
                     capture::Pipeline& pipeline, os::Notes& notes)
    : files_(open_files(options, metadata, pipeline.ledger, notes)),
      sinks_(files_.get(), plan.sinks, metadata) {
  if (!pipeline.config.ordered) return;
  const bool repacks = files_ || !plan.sinks.empty();
  if (repacks) {
    fork_.add(batch_builder_.emplace(pipeline, sinks_, options.output.compression_level,
                                     [this] { files_->rotate(); }));
  }
  if (plan.consumer != nullptr) fork_.add(*plan.consumer);
  if (plan.consumer_is_slow) os::leave_realtime();
  stream::Consumer* first = &fork_;
  if (plan.events.empty() && event::has_toggles(pipeline.config.events)) {
    first = &toggle_filter_.emplace(pipeline, !tasks::names_tasks(options.target), fork_);
  }
  ordered_.emplace(metadata, pipeline, *first, !repacks);
}

capture::Sink& SinkChain::entrance() {
  if (ordered_) return *ordered_;
  return sinks_;
}

void SinkChain::Fork::begin(const format::Metadata& metadata, const format::Schema& schema) {
  for (stream::Consumer* consumer : consumers_) consumer->begin(metadata, schema);
}

void SinkChain::Fork::take(format::Bytes record) {
  for (stream::Consumer* consumer : consumers_) consumer->take(record);
}

void SinkChain::Fork::pause() {
  for (stream::Consumer* consumer : consumers_) consumer->pause();
}

void SinkChain::Fork::end() {
  for (stream::Consumer* consumer : consumers_) consumer->end();
}

}  // namespace collect::record
