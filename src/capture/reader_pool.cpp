#include "capture/reader_pool.h"

#include <fmt/core.h>

#include "os/procfs.h"

namespace collect::capture {

os::CpuSet claim_cpus(const os::CpuSet& wanted, os::Notes& notes) {
  if (wanted.empty()) {
    const os::CpuSet usual = os::subtract(os::affinity(), os::isolated_cpus());
    if (!usual.empty()) os::set_affinity(usual);
    return os::affinity();
  }
  if (!os::set_affinity(wanted)) {
    throw UsageError(fmt::format("collect may not run on CPU {}", os::format_cpu_list(wanted)),
                     "choose `Resources::reader_cpus` from " + os::format_cpu_list(os::affinity()));
  }
  os::CpuSet granted = os::affinity();
  if (granted != wanted) {
    notes.add(fmt::format("of the reader CPUs, only {} is online and in this cpuset",
                          os::format_cpu_list(granted)));
  }
  return granted;
}

ReaderPool::ReaderPool(Pipeline& pipeline, os::CpuSet cpus, int compression_level, os::Notes& notes)
    : cpus_(std::move(cpus)), notes_(notes) {
  for (const Cpu cpu : cpus_) {
    auto reader = std::make_unique<Reader>(pipeline, members_.size(), cpu, compression_level);
    pin(*reader);
    by_cpu_[cpu] = reader.get();
    members_.push_back({std::move(reader)});
  }
}

ReaderPool::~ReaderPool() {
  // A reader must run in order to end. An empty job moves any reader that is being starved.
  on_each([](Reader&) {});
}

Reader& ReaderPool::reader_for(const event::Place& place) {
  const auto nth = [&](std::size_t n) { return members_[n % members_.size()].reader.get(); };
  if (place.cpu == Cpu::any) return *nth(static_cast<std::size_t>(place.thread.value_or(Tid{})));
  return *by_cpu_.try_emplace(place.cpu, nth(by_cpu_.size())).first->second;
}

void ReaderPool::on_each(const std::function<void(Reader&)>& job) {
  std::vector<std::future<void>> done;
  done.reserve(members_.size());
  for (const Member& member : members_) {
    done.push_back(member.reader->post([&job, &reader = *member.reader] { job(reader); }));
  }
  for (const auto& each : done) {
    while (each.wait_for(kTick / 4) != std::future_status::ready) {
      for (Member& member : members_) move_if_starved(member);
    }
  }
  for (auto& each : done) each.get();
}

void ReaderPool::watch() {
  constexpr std::uint64_t kTicksPerPinning = 3;
  const bool pins = ++ticks_ % kTicksPerPinning == 0;
  for (Member& member : members_) {
    Reader& reader = *member.reader;
    if (std::exchange(member.passes, reader.passes()) == reader.passes()) move_if_starved(member);
    if (!pins || member.moved || os::affinity(reader.tid()) == os::CpuSet{reader.home()}) continue;
    pin(reader);
  }
}

/// The reader sets its own affinity, between two passes. If the control thread moved it to a CPU
/// that a real-time task holds, the reader might be stranded there with the heap's lock or
/// mmap_lock, and the control thread would block on that lock before it could rescue the reader.
void ReaderPool::pin(Reader& reader) const {
  reader.post([this, home = reader.home()] {
    if (!os::set_affinity({home})) os::set_affinity(cpus_);
  });
}

void ReaderPool::move_if_starved(Member& member) {
  const Reader& reader = *member.reader;
  if (cpus_.size() < 2) return;
  // A reader that was moved needs no second move, unless a queued `pin` has taken it home again.
  if (member.moved && os::affinity(reader.tid()) != os::CpuSet{reader.home()}) return;
  const auto activity =
      os::procfs_matches_namespace() ? os::thread_activity(reader.tid()) : std::nullopt;
  const bool wants_cpu = !activity || activity->state == 'R';
  const auto runtime = wants_cpu ? os::own_thread_runtime_ns(reader.tid()) : std::nullopt;
  if (std::exchange(member.starved_at_ns, runtime) != runtime || !runtime) return;
  // A reader of ordinary priority may just be waiting behind many other threads. It keeps its own
  // CPU among those that it may use, and there is nothing to report.
  const bool crowded = ::sched_getscheduler(number(reader.tid())) == SCHED_OTHER;
  member.moved =
      os::set_affinity(crowded ? cpus_ : os::subtract(cpus_, {reader.home()}), reader.tid());
  if (crowded) return;
  notes_.add(fmt::format("a real-time task holds CPU {}, so its ring is read from another CPU",
                         number(reader.home())));
}

}  // namespace collect::capture
