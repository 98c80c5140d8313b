#include "attach/bpf_attachment.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "bpf/stage_expander.h"
#include "os/procfs.h"
#include "os/text.h"
#include "tasks/tasks.h"

namespace collect::attach {
namespace {

/// An eighth of the smallest ring.
constexpr std::uint32_t kSmallestChunkBytes = 512;

void set_chunk_bytes(bpf::Stage& stage, std::size_t bytes) {
  std::atomic_ref(stage.chunk_bytes) = static_cast<std::uint32_t>(
      std::clamp<std::size_t>(bytes, kSmallestChunkBytes, bpf::kMaxChunkBytes));
}

}  // namespace

BpfAttachment::BpfAttachment(const Options& options, const EventSet& events,
                             bpf::BatchedCapture& capture, Opener& opener,
                             capture::Pipeline& pipeline, capture::ReaderPool& readers,
                             const capture::CollectorThreads& own_threads, os::Notes& notes)
    : target_(options.target),
      events_(events),
      capture_(capture),
      pipeline_(pipeline),
      readers_(readers),
      notes_(notes),
      cpus_(target_.cpus.empty() ? os::possible_cpus() : target_.cpus),
      sampling_(!options.start_paused && options.delay.count() == 0) {
  for (const Tid thread : own_threads.threads()) capture_.programs->add_own_thread(thread);
  opener.observe_rings([this](Cpu cpu, const capture::RingPair& rings) {
    if (cpus_.contains(cpu))
      outputs_.try_emplace(cpu, Output{rings.backward ? rings.backward : rings.forward});
  });
}

void BpfAttachment::begin(format::SynthesizedRecords& /*description*/) {
  add_expanders();
  open_outputs();
  if (tasks::names_tasks(target_)) mark_targets();
  count_recursion_misses(false);
  enable_stages(sampling_);
}

void BpfAttachment::follow() {
  open_outputs();
  count_recursion_misses(sampling_);
}

void BpfAttachment::set_sampling(bool on) {
  if (on) count_recursion_misses(sampling_);
  enable_stages(on);
  if (!on) count_recursion_misses(sampling_);
  sampling_ = on;
}

void BpfAttachment::add_expanders() {
  // Offline CPUs get one too, so that their first records after coming online are kept.
  std::map<const capture::Reader*, std::vector<Cpu>> by_reader;
  for (const Cpu cpu : cpus_) by_reader[&readers_.reader_for({std::nullopt, cpu})].push_back(cpu);
  readers_.on_each([&](capture::Reader& reader) {
    const auto own = by_reader.find(&reader);
    if (own == by_reader.end()) return;
    for (const Cpu cpu : own->second) {
      bpf::Stage& stage = capture_.programs->stages()[static_cast<std::size_t>(cpu)];
      set_chunk_bytes(stage, kSmallestChunkBytes);
      reader.drainer().add_expander(
          cpu, std::make_unique<bpf::StageExpander>(capture_.plan, stage, cpu, pipeline_,
                                                    reader.batches()));
    }
  });
}

void BpfAttachment::mark_targets() {
  const auto mark = [bytes = capture_.programs->targets()](int pid, std::uint8_t bit) {
    std::atomic_ref(bytes[static_cast<std::size_t>(pid)]) |= bit;
  };
  if (target_.launched) return mark(number(*target_.launched), bpf::kTargetAfterExec);
  const tasks::Tasks tasks = tasks::find_tasks(target_);
  for (const auto& [tid, pid] : tasks.threads) mark(number(tid), bpf::kTargetThread);
  for (const Pid pid : tasks.processes) {
    // One mark covers all of a process's threads, also those that it starts during the attach.
    if (target_.inherit) {
      mark(number(pid), bpf::kTargetProcess);
    } else {
      for (const Tid tid : os::list_threads(pid)) mark(number(tid), bpf::kTargetThread);
    }
  }
}

void BpfAttachment::open_outputs() {
  const std::size_t index = events_.events().size() - 1;
  const event::Event& event = events_.events()[index];
  for (auto& [cpu, output] : outputs_) {
    if (!output.fd.expired()) continue;
    const event::Place place{std::nullopt, cpu};
    const auto fd = std::make_shared<os::Fd>(event::open_event(event, place));
    if (!*fd && errno == ENODEV) continue;
    if (!*fd) throw event::explain_open_failure(event, place, errno);
    output.ring->redirect(fd->get());
    output.fd = fd;
    readers_.reader_for(place).add_source(
        {fd, output.ring, index, {event::kernel_id(fd->get())}, true});
    event::set_enabled(fd->get(), true);
    capture_.programs->set_output(cpu, fd->get());
    set_chunk_bytes(capture_.programs->stages()[static_cast<std::size_t>(cpu)],
                    output.ring->view().size() / 8);
  }
}

void BpfAttachment::enable_stages(bool on) {
  for (const Cpu cpu : cpus_) {
    std::atomic_ref(capture_.programs->stages()[static_cast<std::size_t>(cpu)].enabled) =
        on ? 1 : 0;
  }
}

/// The kernel counts a program's misses for the whole machine, and says nothing else about them.
/// They happen only on kernels that can preempt a task in the middle of a system call's program.
void BpfAttachment::count_recursion_misses(bool are_lost) {
  // Of the events that share a program, raw_syscalls:* is the one that every hit belongs to.
  std::map<std::size_t, std::size_t> event_of_program;
  for (const bpf::PlannedEvent& planned : capture_.plan) {
    const auto [entry, is_new] = event_of_program.try_emplace(planned.program, planned.event);
    if (!planned.syscall) entry->second = planned.event;
  }
  for (const auto& entry : event_of_program) {
    const std::size_t event = entry.second;
    const std::uint64_t misses = capture_.programs->recursion_misses(entry.first);
    const std::uint64_t rise = misses - std::exchange(counted_misses_[entry.first], misses);
    if (rise == 0 || !are_lost) continue;
    const Cpu cpu = *cpus_.begin();
    const capture::Reader* const owner = &readers_.reader_for({std::nullopt, cpu});
    readers_.on_each([&](capture::Reader& reader) {
      if (&reader == owner) reader.drainer().add_ring_loss(event, cpu, rise);
    });
    notes_.add(fmt::format(
        "the kernel skipped the BPF program of {} while a preempted task was inside it; those hits "
        "count as lost on CPU {}, though they may be another CPU's or outside the target; "
        "`Capture::perf` avoids that",
        os::quote(events_.events()[event].name), number(cpu)));
  }
}

}  // namespace collect::attach
