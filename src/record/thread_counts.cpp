#include "record/thread_counts.h"

#include <collect/error.h>

#include <bit>

#include "event/open.h"
#include "format/record.h"
#include "os/procfs.h"
#include "os/units.h"
#include "tasks/tasks.h"

namespace collect::record {
namespace {

/// For all the rings of one CPU. Alone, a ring of this size takes some 15,000 exits a second.
constexpr std::uint64_t kCountRingBytes = 256 * kKiB;
/// The counts follow the header, the pid and the tid.
constexpr std::size_t kCountsOffset = format::kHeaderBytes + 8;

std::vector<Tid> threads_that_pass_events_on(const Target& target) {
  if (target.launched) return {main_thread(*target.launched)};
  std::vector<Tid> threads;
  for (const Pid pid : tasks::find_tasks(target).processes) {
    std::ranges::copy(os::list_threads(pid), std::back_inserter(threads));
  }
  return threads;
}

event::Event counting_copy(event::Event event) {
  perf_event_attr& attr = event.attr;
  attr.sample_type &= format::Layout::kAlwaysSampled | PERF_SAMPLE_CPU;
  attr.sample_period = attr.branch_sample_type = 0;
  attr.precise_ip = 0;
  attr.freq = attr.pinned = attr.exclusive = 0;
  attr.disabled = attr.inherit_stat = 1;
  return event;
}

}  // namespace

ThreadCounts::ThreadCounts(const Options& options, const attach::EventSet& events, bool paused,
                           os::Notes& notes)
    : events_(events), notes_(notes), may_skip_(options.target.user.has_value()) {
  std::vector<std::size_t> counted;
  for (std::size_t i = 0; i < events.process_event(); ++i) {
    const event::Event& event = events.events()[i];
    if (event.attr.inherit && !event.ignores_sampling) counted.push_back(i);
  }
  // All are listed before any is opened, so that none can have inherited a copy too.
  const std::vector<Tid> threads = threads_that_pass_events_on(options.target);
  if (counted.empty() || threads.empty()) {
    notes.add(
        "`Sampling::thread_counts` gives no counts here: they come from the threads and children "
        "that inherit an event from a command or a process");
    return;
  }
  const std::uint64_t ring_bytes = std::max<std::uint64_t>(
      os::page_size(), std::bit_floor(kCountRingBytes / (counted.size() * threads.size())));
  const bool awaits_exec = options.target.launched.has_value();
  for (const Cpu cpu : os::present_cpus()) {
    for (const std::size_t index : counted) {
      if (!events.events()[index].runs_on(cpu)) continue;
      for (const Tid thread : threads)
        open(index, {thread, cpu}, ring_bytes, awaits_exec && !paused);
    }
  }
  if (!awaits_exec && !paused) set_counting(true);
}

void ThreadCounts::open(std::size_t index, event::Place place, std::uint64_t ring_bytes,
                        bool enable_on_exec) {
  event::Event copy = counting_copy(events_.events()[index]);
  // The ring's owner is not inherited. That also keeps the kernel from swapping the thread's events
  // with a child's at a switch, after which that child would leave no counts.
  auto ring = capture::Ring::map(place, {ring_bytes, ring_bytes, false, events_.clock()});
  // An open that is not permitted gives EACCES, and a map beyond the limit EPERM.
  if (!ring && errno == EPERM) {
    throw Error(ErrorKind::resources,
                "`Sampling::thread_counts` needs more locked memory: a ring for each thread, event "
                "and CPU",
                "raise `ulimit -l`, or run as root", EPERM);
  }
  copy.attr.enable_on_exec = enable_on_exec;
  os::Fd fd = ring ? event::open_event(copy, place, -1) : os::Fd();
  if (!fd) {
    event::throw_unless_expected(copy, place, errno, may_skip_, true);
    return;
  }
  ring->redirect(fd.get());
  counters_.push_back({index, std::move(ring), std::move(fd)});
}

void ThreadCounts::set_counting(bool on) {
  for (const Counter& counter : counters_) event::set_enabled(counter.fd.get(), on);
}

format::Buffer ThreadCounts::take_records() {
  format::Buffer records;
  for (const Counter& counter : counters_) {
    capture::RingView ring = counter.ring->view();
    const std::uint64_t head = ring.head();
    format::Buffer taken(std::min<std::uint64_t>(head - ring.tail(), ring.size()));
    ring.copy(ring.tail(), taken);
    ring.release(head);
    // No record is as long as this, so only a ring that is fuller can have dropped one.
    constexpr std::size_t kLongestRecordBytes = 256;
    if (taken.size() + kLongestRecordBytes > ring.size()) {
      notes_.add("threads exited faster than their counts were read, so some counts are missing");
    }
    format::for_each_record(taken, [&](format::Bytes record) {
      if (format::header_of(record).type != PERF_RECORD_READ) return;
      records.insert(records.end(), record.begin(), record.end());
      relabel(std::span(records).last(record.size()), counter);
    });
  }
  return records;
}

void ThreadCounts::relabel(std::span<std::byte> record, const Counter& counter) const {
  const perf_event_attr& attr = events_.events()[counter.event].attr;
  const format::Layout layout(attr.sample_type);
  format::Stamp stamp = layout.stamp_of(record);
  // A real time could be older than the FINISHED_ROUNDs allow.
  stamp.time = 0;
  stamp.cpu = counter.ring->cpu();
  stamp.id = events_.ids().id(counter.event, stamp.cpu);
  format::store(&record[kCountsOffset + format::ReadLayout(attr.read_format).entry(0).id],
                stamp.id);
  layout.store_trailer(record.last(layout.trailer_bytes()).data(), stamp);
}

}  // namespace collect::record
