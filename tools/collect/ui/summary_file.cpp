#include "ui/summary_file.h"

#include <sys/stat.h>

#include <thread>

#include "os/text.h"
#include "os/units.h"
#include "ui/bounded_write.h"
#include "ui/flag_names.h"
#include "ui/json.h"

namespace collect::tool {
namespace {

const char* name_of(StopReason reason) {
  switch (reason) {
    case StopReason::requested: return "requested";
    case StopReason::signal: return "signal";
    case StopReason::command_exited: return "command_exited";
    case StopReason::targets_exited: return "targets_exited";
    case StopReason::duration: return "duration";
    case StopReason::max_size: return "max_size";
    case StopReason::output_closed: return "output_closed";
    case StopReason::error: return "error";
  }
  return "";
}

const char* name_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::other: return "other";
    case ErrorKind::usage: return "usage";
    case ErrorKind::permission: return "permission";
    case ErrorKind::not_found: return "not_found";
    case ErrorKind::unsupported: return "unsupported";
    case ErrorKind::resources: return "resources";
    case ErrorKind::io: return "io";
    case ErrorKind::damaged: return "damaged";
  }
  return "";
}

Json with_counts(Json object, const Counts& counts) {
  object["recorded"] = counts.recorded;
  object["lost"] = counts.lost();
  object["lost_in_ring"] = counts.lost_in_ring;
  object["lost_in_buffer"] = counts.lost_in_buffer;
  object["lost_in_output"] = counts.lost_in_output;
  object["throttles"] = counts.throttles;
  object["switched_off"] = counts.switched_off;
  object["missed_periods"] = counts.missed_periods;
  return object;
}

Json cpu_list(const std::map<Cpu, Counts>& by_cpu) {
  Json list = Json::array();
  for (const auto& [cpu, counts] : by_cpu) {
    list.push_back(with_counts({{"cpu", cpu == Cpu::any ? Json() : Json(number(cpu))}}, counts));
  }
  return list;
}

Json to_json(const Outcome& outcome, int exit_status) {
  const Summary& summary = outcome.summary;
  const Setup& setup = summary.setup;
  const std::optional<Error>& error = summary.error;
  Json json = with_counts(
      {{"stop_reason", name_of(summary.stop_reason)},
       {"signal", outcome.signal != 0 ? Json(outcome.signal) : Json()},
       {"error", error ? Json(with_flag_names(error->what())) : Json()},
       {"error_kind", error ? Json(name_of(error->kind())) : Json()},
       {"errno", error && error->error_number() != 0 ? Json(error->error_number()) : Json()},
       {"exit_status", exit_status},
       {"seconds", std::chrono::duration<double>(summary.total.elapsed).count()},
       {"files", summary.files},
       {"bytes", summary.total.bytes},
       {"file_bytes", summary.file_bytes}},
      summary.total.samples);
  std::map<Cpu, Counts> by_cpu;
  for (const EventSummary& event : summary.events) {
    Json entry = with_counts({{"name", event.name}}, event.samples);
    entry["excludes_collector"] = event.excludes_collector;
    entry["windows"] = event.windows ? Json(*event.windows) : Json();
    entry["capture"] = event.capture == CapturePath::bpf ? "bpf" : "perf";
    entry["capture_reason"] = with_flag_names(event.capture_reason);
    entry["cpus"] = cpu_list(event.by_cpu);
    json["events"].push_back(entry);
    for (const auto& [cpu, counts] : event.by_cpu) by_cpu[cpu] += counts;
  }
  json["cpus"] = cpu_list(by_cpu);
  json["process_records"] = with_counts(Json::object(), summary.process_records);
  json["setup"] = {{"scheduling", scheduling_name(setup.scheduling, outcome.autogroup)},
                   {"readers", setup.readers},
                   {"ring_bytes", setup.ring_bytes},
                   {"buffer_bytes", setup.buffer_bytes},
                   {"io_uring", setup.io_uring},
                   {"direct_io", setup.direct_io},
                   {"registered_buffers", setup.registered_buffers}};
  json["toggles_uncertain"] = summary.total.toggles_uncertain;
  json["rings_were_full"] = summary.rings_were_full;
  json["malformed_records"] = summary.malformed_records;
  json["notes"] = Json::array();
  for (const std::string& note : summary.notes) json["notes"].push_back(with_flag_names(note));
  json["dumps"] = Json::array();
  for (const Dump& dump : summary.dumps) {
    json["dumps"].push_back({{"path", dump.path}, {"trigger", dump.trigger}});
  }
  json["advice"] = loss_advice(outcome);
  return json;
}

[[noreturn]] void throw_unwritable(const std::string& path) {
  os::throw_errno("cannot write the summary to " + os::quote(path),
                  "choose another place with --summary");
}

/// A FIFO without a reader gives ENXIO. Its reader gets as long to come as a stalled output gets.
os::Fd open_summary(const std::string& path) {
  const Clock::time_point deadline = Clock::now() + kStallPatience;
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    os::Fd fd = os::Fd::open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK, AT_FDCWD, 0666);
    if (fd || errno != ENXIO || Clock::now() >= deadline) return fd;
  }
}

}  // namespace

SummaryFile::SummaryFile(std::string path) : path_(std::move(path)) {
  if (path_ == "-") return;
  struct stat status {};
  const bool exists = ::stat(path_.c_str(), &status) == 0;
  errno = EISDIR;
  const std::string file_or_folder = exists ? path_ : path_.substr(0, path_.rfind('/') + 1) + ".";
  if ((exists && S_ISDIR(status.st_mode)) || ::access(file_or_folder.c_str(), W_OK) != 0) {
    throw_unwritable(path_);
  }
}

void SummaryFile::write(const Outcome& outcome, int exit_status) const {
  const os::Fd fd =
      path_ == "-" ? os::Fd(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) : open_summary(path_);
  if (!fd) throw_unwritable(path_);
  errno = write_unless_stalled(fd.get(), to_text(to_json(outcome, exit_status)));
  if (errno != 0) throw_unwritable(path_);
}

}  // namespace collect::tool
