#include "record/sink_chain.h"

#include "event/toggles.h"
#include "os/limits.h"
#include "os/scheduling.h"
#include "tasks/tasks.h"

namespace collect::record {
namespace {

std::unique_ptr<sinks::FileSink> open_files(const Options& options, const RunPlan& plan,
                                            const format::Metadata& metadata,
                                            capture::Ledger& ledger, os::Notes& notes) {
  if (!options.output.enabled) return nullptr;
  // Under a limit on locked memory its buffer stays unpinned: the rings make better use of the
  // pages.
  auto files = std::make_unique<sinks::FileSink>(options.output, metadata, ledger,
                                                 !os::lockable_bytes(), notes, plan.file_listener);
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
    : files_(open_files(options, plan, metadata, pipeline.ledger, notes)),
      sinks_(files_.get(), plan.sinks, metadata) {
  if (options.output.rotation && !options.output.flight_recorder) {
    rotator_.emplace(sinks_, *files_, pipeline.requests, pipeline.config.ordered);
  }
  if (!pipeline.config.ordered) return;
  sinks::LiveSink::Receivers receivers{.consumer = plan.consumer};
  if (files_ || !plan.sinks.empty()) {
    receivers.batches =
        &batch_builder_.emplace(output(), pipeline.size_limit, options.output.compression_level);
  }
  if (plan.events.empty() && event::has_toggles(pipeline.config.events)) {
    toggle::ToggleFilter& filter =
        toggle_filter_.emplace(pipeline, !tasks::names_tasks(options.target));
    receivers.filter = [&filter](format::Bytes record) { return filter.lets_through(record); };
  }
  if (plan.consumer_is_slow) os::leave_realtime();
  ordered_.emplace(metadata, pipeline, std::move(receivers));
}

capture::Sink& SinkChain::entrance() {
  if (ordered_) return *ordered_;
  return output();
}

capture::Sink& SinkChain::output() {
  if (rotator_) return *rotator_;
  return sinks_;
}

}  // namespace collect::record
