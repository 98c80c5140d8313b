#include "export/trace/call_json.h"

#include <sys/wait.h>

#include "export/text/fields.h"
#include "export/text/json_row.h"
#include "export/trace/call_text.h"
#include "export/trace/constants.h"
#include "export/trace/struct_text.h"

namespace collect::trace {
namespace {

using analysis::CallSummary;
using analysis::TracedCall;
using text::Json;

Json row_from(std::string_view type, std::string_view thread_name, const format::Stamp& stamp) {
  return {{"type", type},
          {"comm", thread_name.empty() ? Json() : Json(thread_name)},
          {"pid", number(stamp.pid)},
          {"tid", number(stamp.tid)},
          {"cpu", number(stamp.cpu)},
          {"time_ns", stamp.time}};
}

void add_arguments(Json& row, const TracedCall& call) {
  Json& arguments = row["args"] = call.entered_at ? Json::array() : Json();
  TextOut text = TextOut::in_memory();
  const auto end_argument = [&] {
    if (std::string argument = text.take(); !argument.empty()) arguments.push_back(argument);
  };
  print_arguments(text, call, end_argument);
  end_argument();

  for (std::size_t i = 0; call.call != nullptr && i < syscalls::kMostArguments; ++i) {
    if (const analysis::DescriptorName& name = call.descriptors.at(i)) {
      row["fd_paths"][std::to_string(static_cast<int>(call.arguments.at(i)))] = *name;
    }
    if (call.call->arguments.at(i) != syscalls::Arg::path) continue;
    const auto path = call.data.find(i);
    row["paths"].push_back(path && !path->is_cut ? Json(path->bytes) : Json());
  }
}

void add_rows(std::vector<std::string>& lines, const Json& start, const CallSummary::Rows& rows) {
  for (const auto* named : CallSummary::by_time(rows)) {
    const CallSummary::Row& row = named->second;
    Json errors = Json::object();
    for (const auto& [error, count] : row.errors) errors[error_name(error)] = count;
    Json line = start;
    line.update({{"name", named->first},
                 {"count", row.calls},
                 {"errors", errors},
                 {"total_ns", row.total_ns},
                 {"mean_ns", row.mean_ns()},
                 {"p99_ns", row.durations.percentile(99)},
                 {"longest_ns", row.durations.longest()}});
    lines.push_back(text::line_of(line));
  }
}

}  // namespace

std::string json_of(const TracedCall& call, const symbols::Symbolizer& symbolizer) {
  Json row = row_from("call", call.thread_name, call.stamp);
  std::string scratch;
  row["name"] = name_of(call, scratch);
  if (call.abi == syscalls::Abi::compat) row["compat"] = true;
  add_arguments(row, call);
  row["result"] = call.result ? Json(*call.result) : Json();
  if (call.error() != 0) row["error"] = error_name(call.error());
  if (const auto duration = call.duration_ns()) row["duration_ns"] = *duration;
  for (const symbols::Frame& frame : call.stack) {
    text::add_frame(row["callchain"].emplace_back(), frame, symbolizer.function(frame.function),
                    text::kSym | text::kSymoff | text::kDso);
  }
  return text::line_of(row);
}

std::string json_of(const analysis::TracedSignal& signal) {
  Json row = row_from("signal", signal.thread_name, signal.stamp);
  row["name"] = signal_name(signal.number);
  TextOut text = TextOut::in_memory();
  print_siginfo(text, signal);
  row["siginfo"] = text.take();
  return text::line_of(row);
}

std::string json_of(const analysis::TracedExit& exit) {
  Json row = row_from("exit", exit.thread_name, exit.stamp);
  if (exit.status && WIFSIGNALED(*exit.status)) {
    row["signal"] = signal_name(WTERMSIG(*exit.status));
  } else {
    row["status"] = exit.status ? Json(WEXITSTATUS(*exit.status)) : Json();
  }
  return text::line_of(row);
}

std::vector<std::string> json_of(const CallSummary& summary) {
  std::vector<std::string> lines;
  for (const auto& [tid, thread] : summary.threads()) {
    add_rows(lines,
             {{"type", "thread_summary"},
              {"comm", thread.name},
              {"pid", number(thread.pid)},
              {"tid", number(tid)}},
             thread.rows);
  }
  add_rows(lines, {{"type", "summary"}}, summary.total());
  return lines;
}

}  // namespace collect::trace
