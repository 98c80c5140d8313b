#include "export/perfetto/event_marks.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include "analysis/waits/stack_table.h"
#include "format/wait_events.h"
#include "tasks/word_size.h"

namespace collect::perfetto {
namespace {

std::string_view category_of(Role::Kind kind) {
  switch (kind) {
    case Role::Kind::system_call: return "syscall";
    case Role::Kind::interrupt: return "irq";
    case Role::Kind::soft_interrupt: return "softirq";
    case Role::Kind::span: return "span";
    default: return "event";
  }
}

bool is_on_cpu_track(Role::Kind kind) {
  return kind == Role::Kind::interrupt || kind == Role::Kind::soft_interrupt;
}

/// -1 if there is none, which is also what the exit of `rt_sigreturn` gives.
std::int64_t number_in(const Role& role, format::Bytes payload) {
  const auto bytes = role.number != nullptr ? role.number->bytes_in(payload) : std::nullopt;
  if (!bytes || bytes->size() < sizeof(std::int32_t)) return -1;
  return bytes->size() == sizeof(std::int64_t) ? format::load<std::int64_t>(bytes->data())
                                               : format::load<std::int32_t>(bytes->data());
}

syscalls::Abi abi_of(const tasks::Task* task) {
  return tasks::is_compat(task) ? syscalls::Abi::compat : syscalls::Abi::native;
}

bool is_stack_of_a_wait(std::string_view event) {
  return event == format::kWaitEndStackEvent || event == format::kWaitStartStackEvent ||
         event == format::kWaitSiteEvent;
}

}  // namespace

void EventMarks::begin(const format::Metadata& metadata, const decode::Payloads& payloads) {
  metadata_ = &metadata;
  payloads_ = &payloads;
  utsname machine{};
  ::uname(&machine);
  knows_calls_ = metadata.architecture == static_cast<const char*>(machine.machine);
}

void EventMarks::on_sample(const decode::SampleView& view, const Role& role, Cpu cpu) {
  const format::Stamp& stamp = view.sample.stamp;
  const bool is_cpus = is_on_cpu_track(role.kind);
  const bool is_selected = selection_.has_task(stamp.pid, stamp.tid) && selection_.has_cpu(cpu);
  const bool has_thread = number(stamp.tid) > 0 && number(stamp.pid) > 0;
  if (role.kind != Role::Kind::instant && (is_cpus || has_thread)) {
    if (!is_selected && !role.is_end) return;
    OpenSlices& open = is_cpus ? by_cpu_[cpu] : by_thread_[stamp.tid];
    if (!is_cpus) {
      open.thread = &threads_.of(stamp);
      last_threads_[cpu] = stamp.tid;
    }
    if (!role.is_end) return begin_slice(open, view, role, cpu);
    if (end_slice(open, view, role)) return;
  }
  if (is_selected) add_instant(view, cpu);
}

void EventMarks::add_instant(const decode::SampleView& view, Cpu cpu) {
  const format::Stamp& stamp = view.sample.stamp;
  const std::string& event = metadata_->events[view.event].name;
  const bool is_wait = is_stack_of_a_wait(event);
  if (!selection_.has_time(stamp.time)) {
    // A later wait may refer to this stack.
    if (is_wait) stack_text_of(view);
    return;
  }
  const std::uint64_t track =
      number(stamp.tid) > 0 && number(stamp.pid) > 0
          ? tracks_.of_thread(threads_.of(stamp), stamp.time)
          : tracks_.named(0, fmt::format("CPU {} events", number(cpu)), stamp.time);
  Mark mark = tracks_.mark(track, stamp.time, category_of(Role::Kind::instant),
                           is_wait ? "wait" : std::string_view(event));
  add_arguments(mark, view, {});
  if (event == format::kThreadStateEvent && !view.sample.raw.empty())
    tracks_.add_argument(mark, "state", std::string(1, static_cast<char>(view.sample.raw[0])));
  tracks_.write_instant(mark);
}

void EventMarks::cut(OpenSlices& open, std::uint64_t time, auto&& matches) {
  // Innermost first, since Perfetto takes an end to be that of the latest slice to begin.
  for (std::size_t i = open.slices.size(); i-- > 0;) {
    if (!matches(open.slices[i])) continue;
    tracks_.add_argument(open.slices[i].mark, "end", std::string("not recorded"));
    write(open, open.slices[i], time);
    open.slices.erase(open.slices.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

void EventMarks::begin_slice(OpenSlices& open, const decode::SampleView& view, const Role& role,
                             Cpu cpu) {
  // A function that is left by longjmp or an exception never ends its span.
  constexpr std::size_t kDeepest = 256;
  const std::uint64_t time = view.sample.stamp.time;
  // Only spans nest.
  cut(open, time, [&](const OpenSlice& slice) {
    return slice.kind == role.kind &&
           (role.kind != Role::Kind::span || open.slices.size() >= kDeepest);
  });
  const std::int64_t slice_number = number_in(role, view.sample.raw);
  const std::string name = name_of(view, role, slice_number);
  OpenSlice slice{role.kind, role.pair, slice_number,
                  tracks_.mark(0, time, category_of(role.kind), name), ""};
  if (role.kind == Role::Kind::span) slice.track_name = name;
  if (is_on_cpu_track(role.kind)) {
    slice.track_name = fmt::format("CPU {} {}interrupts", number(cpu),
                                   role.kind == Role::Kind::soft_interrupt ? "soft " : "");
  }
  add_arguments(slice.mark, view, role);
  open.slices.push_back(std::move(slice));
}

bool EventMarks::end_slice(OpenSlices& open, const decode::SampleView& view, const Role& role) {
  const std::int64_t slice_number = number_in(role, view.sample.raw);
  const auto found = std::find_if(open.slices.rbegin(), open.slices.rend(), [&](const auto& slice) {
    return slice.pair == role.pair &&
           (slice_number < 0 || slice.number == slice_number ||
            // An exec may return in a program of the other word size.
            (slice.kind == Role::Kind::system_call && view.task() != nullptr &&
             view.task()->since > slice.mark.time));
  });
  if (found == open.slices.rend()) return false;
  add_arguments(found->mark, view, role);
  write(open, *found, view.sample.stamp.time);
  open.slices.erase(std::next(found).base());
  return true;
}

void EventMarks::write(const OpenSlices& open, OpenSlice& slice, std::optional<std::uint64_t> end) {
  Mark& mark = slice.mark;
  const std::vector<Selection::Window>& windows = selection_.windows();
  if (mark.time >= windows.back().end || end.value_or(UINT64_MAX) < windows.front().begin) return;
  const std::uint64_t time = std::max(mark.time, windows.front().begin);
  if (open.thread != nullptr) mark.track = tracks_.of_thread(*open.thread, time);
  if (!slice.track_name.empty()) mark.track = tracks_.named(mark.track, slice.track_name, time);
  tracks_.write_slice(mark, end);
}

std::string EventMarks::name_of(const decode::SampleView& view, const Role& role,
                                std::int64_t number) const {
  constexpr std::array kSoftInterrupts = {"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                          "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
  if (!role.name.empty()) return role.name;
  if (role.kind == Role::Kind::system_call) {
    const syscalls::Call* call = knows_calls_ ? calls_.find(abi_of(view.task()), number) : nullptr;
    return "sys_" + (call != nullptr ? std::string(call->name) : std::to_string(number));
  }
  if (role.kind == Role::Kind::soft_interrupt && number >= 0 &&
      number < std::ssize(kSoftInterrupts))
    return kSoftInterrupts.at(static_cast<std::size_t>(number));
  for (const auto& [name, value] :
       payloads_->fields(metadata_->events[view.event].attr.config, view.sample.raw)) {
    if (const auto* text = std::get_if<std::string>(&value)) return *text;
  }
  return std::to_string(number);
}

void EventMarks::add_arguments(Mark& mark, const decode::SampleView& view, const Role& role) {
  const perf_event_attr& attr = metadata_->events[view.event].attr;
  if (attr.type == PERF_TYPE_TRACEPOINT) {
    for (const auto& [name, value] : payloads_->fields(attr.config, view.sample.raw)) {
      if (role.is_end && role.kind == Role::Kind::span) {
        // A span's two events may have fields of the same name.
        tracks_.add_argument(mark, "end_" + std::string(name), value);
      } else if (!role.is_end || name == "ret") {
        tracks_.add_argument(mark, name, value);
      }
    }
  }
  if (const std::uint64_t text = role.is_end ? 0 : stack_text_of(view); text != 0)
    tracks_.add_shared_argument(mark, "stack", text);
}

std::uint64_t EventMarks::stack_text_of(const decode::SampleView& view) {
  const format::EventDescription& event = metadata_->events[view.event];
  std::uint64_t* site_text = nullptr;
  if (is_stack_of_a_wait(event.name) && view.sample.raw.size() >= sizeof(format::WaitSite)) {
    const auto site = format::load<format::WaitSite>(view.sample.raw.data());
    const auto tid = static_cast<std::uint32_t>(view.sample.stamp.tid) & INT32_MAX;
    site_text = &text_of_site_[std::uint64_t{tid} << 32U | site];
  }
  if (view.sample.callchain.empty() && (event.attr.sample_type & PERF_SAMPLE_STACK_USER) == 0)
    return site_text != nullptr ? *site_text : 0;

  std::span<const symbols::Frame> frames = symbolizer_.stack(view);
  frames = frames.subspan(analysis::scheduler_frames_in(frames, symbolizer_));
  words_.clear();
  for (const symbols::Frame& frame : frames) words_.push_back(analysis::Call::of(frame).word);
  const std::uint32_t id = stacks_.intern(words_);
  if (id == stack_texts_.size()) {
    std::string text;
    for (const symbols::Frame& frame : frames)
      (text += text.empty() ? "" : " < ") += symbolizer_.function(frame.function).name;
    stack_texts_.push_back(tracks_.intern_text(text));
  }
  if (site_text != nullptr) *site_text = stack_texts_[id];
  return stack_texts_[id];
}

void EventMarks::on_exit(Tid tid, std::uint64_t time) {
  const auto entry = by_thread_.extract(tid);
  if (!entry) return;
  OpenSlices& open = entry.mapped();
  for (auto slice = open.slices.rbegin(); slice != open.slices.rend(); ++slice)
    write(open, *slice, time);
}

void EventMarks::on_gap(Cpu cpu, std::uint64_t begin) {
  const auto began_before = [begin](const OpenSlice& slice) { return slice.mark.time <= begin; };
  cut(by_cpu_[cpu], begin, began_before);
  if (const auto open = by_thread_.find(last_threads_[cpu]); open != by_thread_.end())
    cut(open->second, begin, began_before);
}

void EventMarks::on_break(std::uint64_t begin) {
  const auto all = [](const OpenSlice&) { return true; };
  for (auto& [cpu, open] : by_cpu_) cut(open, begin, all);
  for (auto& [tid, open] : by_thread_) cut(open, begin, all);
}

void EventMarks::finish() {
  const auto write_all = [this](auto& by_owner) {
    for (auto& [owner, open] : by_owner) {
      for (OpenSlice& slice : open.slices) write(open, slice, std::nullopt);
    }
  };
  write_all(by_cpu_);
  write_all(by_thread_);
}

}  // namespace collect::perfetto
