#include "export/trace/event_printer.h"

#include <collect/error.h>
#include <sys/mman.h>

#include <algorithm>

#include "os/output_closed.h"
#include "os/text.h"

namespace collect::trace {

void EventPrinter::begin(const format::Metadata& metadata) {
  events_ = &metadata.events;
  is_fault_.clear();
  std::uint64_t all_parts = 0;
  for (const format::EventDescription& event : metadata.events) {
    const bool is_fault = (event.name == kMinorFaultEvent || event.name == kMajorFaultEvent) &&
                          (event.attr.sample_type & PERF_SAMPLE_ADDR);
    is_fault_.push_back(is_fault);
    all_parts |= event.attr.sample_type;
  }
  switch_.begin(metadata);
  for (std::size_t event = 0; event < metadata.events.size(); ++event) {
    const std::string& name = metadata.events[event].name;
    if (switch_.is_switch(event) && name.starts_with("raw_syscalls:")) {
      throw UsageError(os::quote(name) + " cannot switch the lines on or off",
                       "name one of the call's own events, such as syscalls:sys_enter_read");
    }
  }
  if (choice_.min_stack != 0 && !(all_parts & PERF_SAMPLE_CALLCHAIN)) {
    throw UsageError("the recording has no stacks to choose by",
                     "record with `CallGraph::Mode::frame_pointer`");
  }
  Printer::begin(metadata);
}

void EventPrinter::on_sample(const decode::SampleView& view) {
  if (follow_switches(view)) print_event(view);
}

bool EventPrinter::follow_switches(const decode::SampleView& view) {
  return !hides(view.sample.stamp) && switch_.passes(view.event);
}

bool EventPrinter::has_stack(const decode::SampleView& view) const {
  return ((*events_)[view.event].attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
}

void EventPrinter::print_event(const decode::SampleView& view) {
  if (choice_.min_stack != 0 && has_stack(view) && !is_deep_enough(symbolizer().stack(view)))
    return;
  if (is_fault_[view.event] && !style().json) {
    print_fault(view);
  } else {
    Printer::on_sample(view);
  }
  count_event();
}

void EventPrinter::print_fault(const decode::SampleView& view) {
  const format::Sample& sample = view.sample;
  print_origin(view.thread_name(), sample.stamp, fields_of(view.event));
  out() << (*events_)[view.event].name << " [";
  const symbols::Frame code = symbolizer().leaf(view);
  if (const symbols::Function& function = symbolizer().function(code.function); function.resolved) {
    (out().outside(function.name) << "+0x").hex(code.offset);
  } else {
    (out() << "0x").hex(code.file_offset);
  }
  out() << "] => ";
  const auto* const task = view.task();
  const format::Mmap* const map =
      task != nullptr && task->space ? task->space->find(sample.address) : nullptr;
  if (map == nullptr) {
    (out() << "0x").hex(sample.address) << (sample.in_kernel ? " (?k)" : " (?.)");
  } else {
    const bool is_file = map->path.starts_with('/') && map->path != "//anon";
    (out().outside(map->path) << "@0x")
        .hex(is_file ? sample.address - map->start + map->offset : sample.address);
    out() << (map->protection & PROT_EXEC ? " (x.)" : " (d.)");
  }
  out().end_row();
  if (has_stack(view)) print_stack(symbolizer().stack(view));
}

void EventPrinter::print_stack(std::span<const symbols::Frame> frames) {
  if (style().hide_call_graph) return;
  for (const symbols::Frame& frame : frames) {
    (out() << '\t').hex(frame.file_offset, 16);
    print_place(frame, text::kSym | text::kSymoff | text::kDso);
    out().end_row();
  }
}

void EventPrinter::count_event() {
  if (++shown_ != choice_.max_events) return;
  print_ending();
  pause();
  throw os::OutputClosed();
}

}  // namespace collect::trace
