#include "analysis/syscalls/call_tracker.h"

#include <collect/error.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <csignal>

#include "format/decoder.h"
#include "os/text.h"
#include "tasks/word_size.h"

namespace collect::analysis {
namespace {

using syscalls::Abi;
using syscalls::Arg;
using syscalls::Effect;

constexpr std::string_view kEntryEvent = "raw_syscalls:sys_enter";
constexpr std::string_view kExitEvent = "raw_syscalls:sys_exit";
/// The fields that all tracepoints start with.
constexpr std::size_t kCommonBytes = 8;
constexpr std::size_t kArgumentBytes = syscalls::kMostArguments * sizeof(std::uint64_t);

std::optional<std::size_t> first_named(const format::Metadata& metadata, std::string_view name) {
  const auto found = std::ranges::find(metadata.events, name, &format::EventDescription::name);
  if (found == metadata.events.end()) return std::nullopt;
  return found - metadata.events.begin();
}

/// The tracepoints do not say whether a call is a 32-bit one.
Abi guess_abi(const decode::SampleView& view) {
  return tasks::is_compat(view.task()) ? Abi::compat : Abi::native;
}

}  // namespace

std::optional<std::size_t> CallTracker::entry_event(const format::Metadata& metadata) {
  return first_named(metadata, kExitEvent) ? first_named(metadata, kEntryEvent) : std::nullopt;
}

CallTracker::CallTracker(CallObserver& observer, symbols::Symbolizer& symbolizer,
                         const SystemCalls& wanted)
    : observer_(observer), symbolizer_(symbolizer), choices_{{table_, wanted}} {}

void CallTracker::begin(const format::Metadata& metadata) {
  metadata_ = &metadata;
  events_.assign(metadata.events.size(), {});
  const auto entry = first_named(metadata, kEntryEvent);
  const auto exit = first_named(metadata, kExitEvent);
  if (!entry || !exit) return;
  utsname ours{};
  ::uname(&ours);
  if (!metadata.architecture.empty() && metadata.architecture != ours.machine) {
    throw UsageError(
        "the calls in the recording have the numbers of " + os::printable(metadata.architecture),
        "read it on such a machine, or print its events with `collect script`");
  }
  events_[*entry].role = Role::entry;
  events_[*exit].role = Role::exit;
  bool is_ours = false;
  for (std::size_t i = 0; i < events_.size(); ++i) {
    const std::string& name = metadata.events[i].name;
    Event& event = events_[i];
    event.tracepoint = metadata.events[i].attr.config;
    if (name == syscalls::kDataEvent) event.role = Role::data;
    if (name == syscalls::kSignalEvent) event.role = Role::signal;
    if (name.starts_with(syscalls::kStringsEventPrefix)) event.role = Role::strings;
    if (name.starts_with(syscalls::kChoiceEventPrefix) && choices_.size() == 1) {
      choices_.emplace_back(table_, syscalls::from_event_name(name));
    }
    has_data_ |= event.role == Role::data;
    is_ours |= event.role == Role::data || event.role == Role::signal;
  }
  follows_descriptors_ =
      is_ours && std::ranges::all_of(choices_, &syscalls::Choice::follows_descriptors);
  if (is_ours && !has_data_ && metadata.tracing) payloads_.emplace(*metadata.tracing);
}

bool CallTracker::take(const decode::SampleView& view) {
  const Role role = events_[view.event].role;
  if (role == Role::other) return false;
  now_ = view.sample.stamp.time;
  if (first_time_ == 0) {
    first_time_ = now_;
    descriptors_.on_first_sample(view.sample.stamp.pid);
  }
  if (role == Role::data) {
    on_data(view);
    return true;
  }
  format::Decoder payload(view.sample.raw);
  payload.bytes(kCommonBytes);
  if (role == Role::entry && payload.rest().size() < sizeof(std::int64_t) + kArgumentBytes)
    return true;
  if (role == Role::strings) {
    on_strings(view);
  } else if (role == Role::signal) {
    const auto [number, error, code] = payload.take<std::array<int, 3>>();
    on_signal(view, number, code, {});
  } else if (const auto number = payload.take<std::int64_t>(); role == Role::entry) {
    on_entry(view, number, payload.bytes(kArgumentBytes));
  } else {
    on_return(view, number, payload.take<std::int64_t>());
  }
  return true;
}

void CallTracker::open(Thread& thread, const decode::SampleView& view, Abi abi,
                       std::int64_t number) {
  if (thread.is_open) close(thread);
  TracedCall& call = thread.call;
  call.abi = abi;
  call.number = number;
  call.call = table_.find(abi, number);
  call.stamp = view.sample.stamp;
  call.thread_name = view.thread_name();
  call.entered_at = std::nullopt;
  call.result = std::nullopt;
  call.arguments = {};
  call.data.clear();
  call.descriptors = {};
  call.stack.clear();
  thread.is_open = true;
  thread.data_kind = 0;
  thread.status = std::nullopt;
}

void CallTracker::interpret(Thread& thread) {
  TracedCall& call = thread.call;
  const format::Stamp& stamp = call.stamp;
  if (follows_descriptors_) descriptors_.on_entry(call);
  const int status = W_EXITCODE(static_cast<int>(call.arguments[0] & 0xff), 0);
  if (call.effect() == Effect::exits_thread) thread.status = status;
  if (call.effect() == Effect::exits_process && !has_data_) group_statuses_[stamp.pid] = status;
  if (call.effect() == Effect::execs &&
      static_cast<int>(stamp.tid) != static_cast<int>(stamp.pid)) {
    execing_[stamp.pid] = stamp.tid;
  }
}

void CallTracker::take_stack(TracedCall& call, const decode::SampleView& view) {
  const std::uint64_t parts = metadata_->events[view.event].attr.sample_type;
  if ((parts & PERF_SAMPLE_CALLCHAIN) == 0 || !call.stack.empty()) return;
  const std::span<const symbols::Frame> frames = symbolizer_.stack(view);
  call.stack.assign(frames.begin(), frames.end());
}

void CallTracker::on_entry(const decode::SampleView& view, std::int64_t number,
                           format::Bytes arguments) {
  Thread& thread = threads_[view.sample.stamp.tid];
  open(thread, view, guess_abi(view), number);
  TracedCall& call = thread.call;
  call.entered_at = now_;
  std::memcpy(call.arguments.data(), arguments.data(), kArgumentBytes);
  if (auto early = std::exchange(thread.early_strings, std::nullopt);
      early && early->first == number) {
    call.data = std::move(early->second);
    thread.data_kind = syscalls::kDataAtEntry;
  }
  take_stack(call, view);
  interpret(thread);
}

CallTracker::Thread& CallTracker::thread_at_return(const format::Stamp& stamp) {
  const auto execing = execing_.find(stamp.pid);
  if (execing == execing_.end()) return threads_[stamp.tid];
  // The first thread's own calls were closed by its exit.
  const bool took_over =
      static_cast<int>(stamp.tid) == static_cast<int>(stamp.pid) && !threads_.contains(stamp.tid);
  if (took_over) {
    if (auto node = threads_.extract(execing->second)) {
      node.key() = stamp.tid;
      threads_.insert(std::move(node));
    }
  }
  if (took_over || execing->second == stamp.tid) execing_.erase(execing);
  return threads_[stamp.tid];
}

void CallTracker::on_return(const decode::SampleView& view, std::int64_t number,
                            std::int64_t result) {
  Thread& thread = thread_at_return(view.sample.stamp);
  TracedCall& call = thread.call;
  // A return from a signal handler has no number, and an exec returns as its new program's execve.
  const bool has_execed = call.effect() == Effect::execs && result == 0;
  if (!thread.is_open || !(number == call.number || number < 0 || has_execed)) {
    if (number < 0) return;
    open(thread, view, guess_abi(view), number);
    if (call.effect() == Effect::forks && result == 0) {
      thread.is_open = false;
      return;
    }
  }
  call.stamp = view.sample.stamp;
  call.result = call.abi == Abi::compat && static_cast<std::int32_t>(result) > -4096
                    ? static_cast<std::int32_t>(result)
                    : result;
  if (call.effect() == Effect::execs) call.thread_name = view.thread_name();
  if (follows_descriptors_) {
    descriptors_.on_return(call);
    if (call.effect() == Effect::execs && result == 0) descriptors_.on_exec(call.stamp.pid);
  }
  close(thread);
}

void CallTracker::on_data(const decode::SampleView& view) {
  format::Decoder payload(view.sample.raw);
  const auto header = payload.take<syscalls::DataHeader>();
  if (header.kind == syscalls::kDataOfThreadExit) {
    on_thread_exit(view.sample.stamp, view.thread_name(), payload.take<int>());
  } else if (header.kind == syscalls::kDataOfSignal) {
    const auto [number, error, code, padding] = payload.take<std::array<int, 4>>();
    on_signal(view, header.number, code, payload.bytes(syscalls::kSiginfoBytes - 4 * sizeof(int)));
  } else {
    on_pieces(view, header, payload.rest());
  }
}

void CallTracker::on_pieces(const decode::SampleView& view, const syscalls::DataHeader& header,
                            format::Bytes pieces) {
  const format::Stamp& stamp = view.sample.stamp;
  Thread& thread =
      header.kind == syscalls::kDataRetried ? thread_at_return(stamp) : threads_[stamp.tid];
  TracedCall& call = thread.call;
  const Abi abi = header.is_compat != 0 ? Abi::compat : Abi::native;
  const bool is_entry = header.kind == syscalls::kDataAtEntry;
  const bool is_open_call = thread.is_open && call.entered_at && call.number == header.number;
  constexpr std::size_t kEntryBytes = sizeof(syscalls::Piece) + sizeof(syscalls::EntryPiece);
  if (is_entry && pieces.size() >= kEntryBytes &&
      format::load<syscalls::Piece>(pieces.data()).part == syscalls::kPartEntry) {
    const auto entry = format::load<syscalls::EntryPiece>(&pieces[sizeof(syscalls::Piece)]);
    // The exec of a launched command may have a sample of its entry too.
    if (is_open_call && call.effect() == Effect::execs) thread.is_open = false;
    open(thread, view, abi, header.number);
    call.entered_at = entry.time;
    std::ranges::copy(entry.arguments, call.arguments.begin());
    interpret(thread);
  } else if (is_entry) {
    if (!is_open_call || thread.data_kind != 0) return;
    if (call.abi != abi) {
      call.abi = abi;
      call.call = table_.find(abi, call.number);
      call.descriptors = {};
      interpret(thread);
    }
  } else if (!is_open_call && !(thread.is_open && call.effect() == Effect::execs)) {
    return;
  }
  if (header.kind != syscalls::kDataContinued) thread.data_kind = header.kind;
  const bool is_retry = thread.data_kind == syscalls::kDataRetried;
  // An execveat that succeeds is retried with the arguments of an execve.
  const bool is_renumbered = is_retry && (call.number != header.number || call.abi != abi);
  call.data.add_pieces(pieces, is_retry, is_renumbered ? call.index_of(Arg::path).value_or(0) : 0);
  if (is_entry) take_stack(call, view);
}

void CallTracker::on_strings(const decode::SampleView& view) {
  if (!payloads_) return;
  // After the call's number come its arguments, and then NAME's string as __NAME_val.
  const std::vector<decode::Payloads::Field> fields =
      payloads_->fields(events_[view.event].tracepoint, view.sample.raw);
  const auto* const number = fields.empty() ? nullptr : std::get_if<std::int64_t>(&fields[0].value);
  if (number == nullptr) return;
  CallData strings;
  for (std::size_t i = 1; i < fields.size(); ++i) {
    const auto found = std::ranges::find(fields, "__" + std::string(fields[i].name) + "_val",
                                         &decode::Payloads::Field::name);
    const auto* const text =
        found != fields.end() ? std::get_if<std::string>(&found->value) : nullptr;
    if (text == nullptr) continue;
    // The kernel ends a string that it cut with three dots.
    const bool is_cut = text->ends_with("...");
    strings.add_string(i - 1, std::string_view(*text).substr(0, text->size() - (is_cut ? 3 : 0)),
                       is_cut);
  }
  Thread& thread = threads_[view.sample.stamp.tid];
  if (thread.is_open && thread.call.number == *number && thread.data_kind == 0) {
    thread.call.data = std::move(strings);
    thread.data_kind = syscalls::kDataAtEntry;
  } else {
    thread.early_strings.emplace(*number, std::move(strings));
  }
}

void CallTracker::on_signal(const decode::SampleView& view, int number, int code,
                            format::Bytes details) {
  // The kernel ends the other threads of an exiting process with this one.
  if (number == SIGKILL) return;
  threads_[view.sample.stamp.tid].status = W_EXITCODE(0, number);
  observer_.on_signal({view.sample.stamp, view.thread_name(), number, code, details});
}

void CallTracker::on_thread_exit(const format::Stamp& stamp, std::string_view name,
                                 std::optional<int> status) {
  auto ended = threads_.extract(stamp.tid);
  if (ended && ended.mapped().is_open) close(ended.mapped());
  if (ended && name.empty()) name = ended.mapped().call.thread_name;
  observer_.on_exit({stamp, name, status});
}

void CallTracker::on_process_record(const format::ProcessRecord& record, std::uint64_t time) {
  // A run describes its targets once it has attached to them.
  descriptors_.on_attached();
  if (const auto* fork = std::get_if<format::Fork>(&record)) {
    if (fork->synthesized || fork->pid == fork->parent_pid) return;
    descriptors_.on_fork(fork->parent_pid, fork->pid);
    group_statuses_.erase(fork->pid);
  }
  const auto* exit = std::get_if<format::Exit>(&record);
  if (exit == nullptr) return;
  now_ = std::max(now_, time);
  if (static_cast<int>(exit->tid) == static_cast<int>(exit->pid) && !execing_.contains(exit->pid)) {
    descriptors_.forget(exit->pid);
  }
  const auto thread = threads_.find(exit->tid);
  if (has_data_ || thread == threads_.end()) return;
  std::optional<int> status = thread->second.status;
  if (const auto group = group_statuses_.find(exit->pid);
      !status && group != group_statuses_.end()) {
    status = group->second;
  }
  format::Stamp stamp = thread->second.call.stamp;
  stamp.pid = exit->pid;
  stamp.tid = exit->tid;
  stamp.time = now_;
  on_thread_exit(stamp, "", status);
}

void CallTracker::give_up_open_calls() {
  for (auto& [tid, thread] : threads_) {
    if (thread.is_open) close(thread);
  }
  descriptors_.forget_all();
}

void CallTracker::close(Thread& thread) {
  thread.is_open = false;
  // Lines stay in the order of their times.
  thread.call.stamp.time = now_;
  if (is_wanted(thread.call)) observer_.on_call(thread.call);
}

bool CallTracker::is_wanted(const TracedCall& call) const {
  // A call whose entry was not seen took at least as long as the trace has run.
  const std::chrono::nanoseconds lasted(now_ -
                                        std::min(now_, call.entered_at.value_or(first_time_)));
  return std::ranges::all_of(choices_, [&](const syscalls::Choice& choice) {
    return choice.has(call.abi, call.number) && lasted >= choice.wanted().slower_than &&
           (!choice.wanted().only_failed || call.error() != 0);
  });
}

}  // namespace collect::analysis
