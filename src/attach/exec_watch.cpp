#include "attach/exec_watch.h"

#include <optional>

#include "event/configure.h"
#include "format/process_records.h"
#include "os/text.h"

namespace collect::attach {

ExecWatch::ExecWatch(Pid launched) {
  const event::Place place{main_thread(launched)};
  perf_event_attr attr = event::dummy_attr();
  attr.enable_on_exec = attr.comm = attr.comm_exec = attr.mmap = attr.task = 1;
  ring_ = capture::Ring::map(place, {os::page_size(), os::page_size(), false, std::nullopt});
  if (ring_) event_ = event::open_attr(attr, place);
  if (event_) ring_->redirect(event_.get());
}

void ExecWatch::check(os::Notes& notes) {
  if (!event_) return;
  const capture::RingView view = ring_->view();
  format::Buffer records(view.head());
  view.copy(0, records);
  // The name of the program that the previous record says was executed.
  std::optional<std::string> executed;
  format::for_each_record(records, [&](format::Bytes record) {
    const std::uint32_t type = format::header_of(record).type;
    if (executed && type == PERF_RECORD_EXIT) notes.add(events_removed_note(*executed));
    executed.reset();
    const auto decoded = format::decode_process_record(record);
    const auto* comm = decoded ? std::get_if<format::Comm>(&*decoded) : nullptr;
    if (comm != nullptr && comm->exec) executed = comm->name;
  });
  if (records.empty() || executed) return;
  event_.reset();
  ring_.reset();
}

std::string events_removed_note(std::string_view program) {
  return "the kernel removed the events from " + os::quote(program) +
         " as it started, since that program is set-uid or set-gid, has file capabilities, or may "
         "not be read; run collect with the same privileges, or watch whole CPUs with "
         "`Target::cpus`";
}

}  // namespace collect::attach
