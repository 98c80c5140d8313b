#include "record/own_samples.h"

#include <algorithm>

#include "format/synthesized_sample.h"
#include "os/clocks.h"
#include "os/scheduling.h"

namespace collect::record {
namespace {

/// The kernel's default for a call chain.
constexpr std::size_t kUsualMaxFrames = 127;
/// Room in a record for all but the copy of the user's stack.
constexpr std::size_t kBytesBesideStack = 2048;

}  // namespace

OwnSamples::OwnSamples(const Options& options, const attach::EventSet& events,
                       capture::Pipeline& pipeline, capture::ReaderPool& readers)
    : target_(options.target),
      events_(events),
      pipeline_(pipeline),
      readers_(readers),
      cpu_(*os::online_cpus().begin()),
      state_event_(index_of(format::kThreadStateEvent)) {
  const auto& cgroup = events.events().front().cgroup;
  if (events.wait_programs() == nullptr) from_procfs_.emplace(target_, cgroup ? cgroup->get() : -1);
}

std::size_t OwnSamples::index_of(std::string_view event_name) const {
  const auto is_it = [&](const event::Event& event) {
    return event.reach == event::Event::Reach::none && event.name == event_name;
  };
  const event::Events& events = events_.events();
  return static_cast<std::size_t>(std::ranges::find_if(events, is_it) - events.begin());
}

std::uint64_t OwnSamples::now() const {
  return os::clock_ns(events_.clock().value_or(CLOCK_MONOTONIC));
}

std::vector<tasks::ThreadSnapshot> OwnSamples::snapshot_threads() const {
  if (!from_procfs_) return events_.wait_programs()->list_threads();
  std::vector<tasks::ThreadSnapshot> threads;
  os::Pacer pacer;
  for (const auto& [tid, pid] : from_procfs_->list()) {
    if (auto thread = tasks::snapshot_thread(pid, tid, now()))
      threads.push_back(std::move(*thread));
    pacer.yield_if_due();
  }
  return threads;
}

format::Buffer OwnSamples::thread_states(std::uint16_t flags) const {
  format::Buffer samples;
  os::Pacer pacer;
  for (const tasks::ThreadSnapshot& thread : snapshot_threads()) {
    add_state(samples, thread, flags);
    pacer.yield_if_due();
  }
  return samples;
}

format::Buffer OwnSamples::launched_state() const {
  format::Buffer samples;
  if (const auto& pid = target_.launched) {
    add_state(samples, {*pid, main_thread(*pid), now()}, format::ThreadState::kAwaitsExec);
  }
  return samples;
}

void OwnSamples::add_state(format::Buffer& samples, const tasks::ThreadSnapshot& thread,
                           std::uint16_t flags) const {
  const perf_event_attr& attr = events_.events()[state_event_].attr;
  const bool is_single = std::ranges::count(target_.threads, thread.tid) != 0;
  if (!tasks::names_tasks(target_) || (target_.inherit && !is_single)) {
    flags |= format::ThreadState::kChildrenFollow;
  }
  const format::ThreadState state{.state = thread.state, .flags = flags};
  format::SynthesizedSample sample{
      .stamp = {thread.pid, thread.tid, thread.time, cpu_, events_.ids().id(state_event_, cpu_)},
      .raw = std::as_bytes(std::span(&state, 1)),
      .kernel_frames = thread.kernel_frames,
      .user_registers = thread.registers};
  if (attr.exclude_callchain_kernel) sample.kernel_frames = {};
  std::vector<std::uint64_t> frames;
  format::Buffer stack;
  if (!thread.registers.empty()) {
    const bool copies_stack = attr.sample_stack_user != 0;
    const std::size_t max_frames =
        attr.sample_max_stack != 0 ? attr.sample_max_stack : kUsualMaxFrames;
    frames = tasks::follow_frame_pointers(
        thread, copies_stack ? 1 : std::min(max_frames, std::size_t{4096}));
    if (copies_stack) {
      stack = tasks::copy_user_stack(
          thread, std::min<std::size_t>(attr.sample_stack_user,
                                        format::kMaxRecordBytes - kBytesBesideStack));
    }
    sample.user_frames = frames;
    sample.user_stack = stack;
    sample.is_32_bit = thread.is_32_bit();
  }
  format::append_sample(samples, attr, sample);
}

void OwnSamples::add_trigger(format::Buffer& samples, const Trigger& trigger) const {
  const std::size_t event = index_of(format::kDumpTriggerEvent);
  format::Stamp stamp = trigger.stamp;
  if (stamp.time == 0) stamp = {Pid{::getpid()}, Tid{::gettid()}, now()};
  stamp.cpu = cpu_;
  stamp.id = events_.ids().id(event, cpu_);
  format::append_sample(samples, events_.events()[event].attr,
                        {.stamp = stamp, .raw = std::as_bytes(std::span(&trigger.data, 1))});
}

void OwnSamples::send(format::Bytes samples, bool may_wait) {
  const capture::Reader* const sender = &readers_.reader_for({std::nullopt, cpu_});
  readers_.on_each([&](capture::Reader& reader) {
    if (&reader != sender) return;
    capture::BatchBuilder& batches = reader.batches();
    batches.set_block_when_full(may_wait);
    format::for_each_record(samples, [&](format::Bytes sample) {
      // What comes after the size limit lies outside the recording, and so is not lost.
      if (pipeline_.size_limit.left() <= 0) return;
      capture::Account& account =
          batches.account(events_.ids().event_of(format::Layout::id_of(sample)), cpu_);
      const auto room = batches.room(sample.size());
      if (room.empty()) {
        ++pipeline_.ledger[account.id].lost_in_buffer;
        return batches.add_loss(account, 1);
      }
      std::ranges::copy(sample, room.begin());
      batches.count(account, 1);
      batches.commit(sample.size());
    });
    batches.flush();
    batches.set_block_when_full(false);
  });
}

}  // namespace collect::record
