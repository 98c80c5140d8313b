#include "capture/collector_threads.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "os/procfs.h"

namespace collect::capture {

CollectorThreads::CollectorThreads(std::optional<Pid> helper)
    : process_{::getpid()}, helper_(helper.value_or(process_)) {}

CollectorThreads::CollectorThreads(std::vector<Tid> threads, Tid writer)
    : process_{::getpid()}, threads_(std::move(threads)), writer_(writer) {}

bool CollectorThreads::look_up(Tid tid) {
  auto& [known, answer] = answers_[static_cast<std::size_t>(tid) % answers_.size()];
  if (std::exchange(known, tid) == tid) return answer;
  // The kernel starts io_uring's workers itself, and only their names tell whom they serve.
  answer = std::ranges::count(threads_, tid) != 0 ||
           os::thread_name(process_, tid) == fmt::format("iou-wrk-{}", number(writer_));
  return answer;
}

}  // namespace collect::capture
