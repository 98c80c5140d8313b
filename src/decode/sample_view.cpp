#include "decode/sample_view.h"

namespace collect::decode {

std::string_view thread_name(const tasks::TaskTable& tasks, Tid thread) {
  const tasks::Task* task = tasks.find(thread);
  if (task != nullptr && task->name) return *task->name;
  return thread == Tid{0} ? "swapper" : "";
}

std::string_view SampleView::thread_name() const {
  return decode::thread_name(tasks, sample.stamp.tid);
}

std::string_view SampleView::cgroup() const {
  if (cgroups == nullptr || sample.cgroup == 0) return {};
  const auto found = cgroups->find(sample.cgroup);
  return found != cgroups->end() ? found->second : std::string_view();
}

const tasks::Task* SampleView::task() const {
  const tasks::Task* thread = tasks.find(sample.stamp.tid);
  return thread != nullptr ? thread : tasks.find(main_thread(sample.stamp.pid));
}

std::string_view name_of(const format::Mmap* map) {
  if (map == nullptr) return "[unknown]";
  return map->path.starts_with("[kernel.kallsyms]") ? "[kernel.kallsyms]"
                                                    : std::string_view(map->path);
}

Cpu cpu_by_id(const format::EventDescription& event, const format::Stamp& stamp) {
  const auto found = event.ids.find(stamp.id);
  return found != event.ids.end() && found->second != Cpu::any ? found->second : stamp.cpu;
}

}  // namespace collect::decode
