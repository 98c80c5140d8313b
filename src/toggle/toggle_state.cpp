#include "toggle/toggle_state.h"

#include "event/toggles.h"

namespace collect::toggle {

ToggleState::ToggleState(const event::Events& events, bool per_cpu)
    : initially_open_(event::initially_open(events)), per_cpu_(per_cpu) {}

ToggleState::Step ToggleState::take(const event::Event& event, format::Stamp stamp, bool paused) {
  const auto [entry, fresh] =
      states_.try_emplace(per_cpu_ ? number(stamp.cpu) : number(stamp.tid), State{initially_open_});
  State& state = entry->second;
  const auto former_id = fresh && !per_cpu_ ? add_thread(stamp.pid, stamp.tid) : std::nullopt;
  if (former_id) state = states_.extract(number(*former_id)).mapped();

  const State before = state;
  // A trigger that is itself switched off does nothing.
  if (is_on(state.open, event)) {
    state.open = (state.open | event.toggling.opens) & ~event.toggling.closes;
  }
  state.seen = paused ? state.seen & state.open : state.open;
  return {before.seen, before.open, state.open, paused, former_id};
}

std::optional<Tid> ToggleState::add_thread(Pid pid, Tid tid) {
  if (tid != main_thread(pid)) {
    processes_[pid].other_threads.insert(tid);
    return std::nullopt;
  }
  // An exec ends all other threads, and gives the one that is left the main thread's id.
  const auto process = processes_.find(pid);
  if (process == processes_.end() || !process->second.main_thread_exited) return std::nullopt;
  const Tid survivor = *process->second.other_threads.begin();
  processes_.erase(process);
  return states_.contains(number(survivor)) ? std::optional(survivor) : std::nullopt;
}

std::optional<Tid> ToggleState::follow(format::Bytes record) {
  const std::uint32_t type = format::header_of(record).type;
  if (per_cpu_ || (type != PERF_RECORD_FORK && type != PERF_RECORD_EXIT)) return std::nullopt;
  const auto pid = format::load<Pid>(&record[8]);
  const auto tid = format::load<Tid>(&record[16]);
  states_.erase(number(tid));
  if (const auto found = processes_.find(pid); found != processes_.end()) {
    Process& process = found->second;
    process.other_threads.erase(tid);
    if (tid == main_thread(pid)) process.main_thread_exited = type == PERF_RECORD_EXIT;
    if (process.other_threads.empty()) processes_.erase(found);
  }
  return tid;
}

}  // namespace collect::toggle
