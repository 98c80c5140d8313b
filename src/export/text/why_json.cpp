#include "export/text/why_json.h"

#include <nlohmann/json.hpp>

#include "analysis/waits/wait_summary.h"

namespace collect::text {
namespace {

using WhyJson = nlohmann::ordered_json;

void describe_activity(WhyJson& object, const analysis::WaitReader& reader,
                       const analysis::Step& step) {
  const analysis::Activity& activity = step.activity;
  object["comm"] = analysis::name_in(reader.model().threads(), step);
  object["state"] = name_of(activity.state);
  if (activity.state == analysis::ThreadState::blocked) object["kind"] = name_of(activity.kind);
  if (activity.end != analysis::WaitEnd::none) object["ended_by"] = name_of(activity.end);
  WhyJson& stack = object["stack"] = WhyJson::array();
  for (const symbols::Function* function : reader.stacks().functions(activity.stack)) {
    stack.push_back(function->name);
  }
}

WhyJson describe_cause(const analysis::WaitReader& reader, const analysis::CauseTime& part) {
  const analysis::CauseTable& causes = reader.model().causes();
  const analysis::Step& end = causes.step(part.cause.end);
  WhyJson object = {{"pid", -1}, {"tid", -1}};
  if (!end.of_group) {
    const analysis::Thread& thread = reader.model().threads().all()[end.who];
    object = {{"pid", number(thread.pid)}, {"tid", number(thread.tid)}};
  }
  describe_activity(object, reader, end);
  object["ns"] = part.ns;
  WhyJson& waits = object["waits"] = WhyJson::array();
  for (const analysis::Step& step : causes.steps(part.cause.path)) {
    describe_activity(waits.emplace_back(), reader, step);
  }
  return object;
}

WhyJson describe_explanation(const analysis::WaitReader& reader,
                             const analysis::Explanation& each) {
  WhyJson object = {{"pid", number(each.thread->pid)},
                    {"tid", number(each.thread->tid)},
                    {"comm", each.thread->name()}};
  if (!each.span.empty()) object["span"] = each.span;
  if (!each.span.empty()) object["fields"] = WhyJson::object();
  for (const auto& [name, value] : each.fields) {
    std::visit([&, &name = name](const auto& typed) { object["fields"][name] = typed; }, value);
  }
  object["start_ns"] = each.start_ns;
  object["wall_ns"] = each.wall_ns;
  for (const analysis::ThreadState state : analysis::kThreadStates) {
    object[std::string(name_of(state)) + "_ns"] = each.ns_in(state);
  }
  WhyJson& causes = object["causes"] = WhyJson::array();
  for (const analysis::CauseTime& part : each.causes)
    causes.push_back(describe_cause(reader, part));
  return object;
}

WhyJson describe_durations(const analysis::SpanLog::Kind& kind) {
  const analysis::Durations& durations = kind.durations;
  return {{"span", kind.name},
          {"count", durations.count()},
          {"p50_ns", durations.percentile(50)},
          {"p90_ns", durations.percentile(90)},
          {"p99_ns", durations.percentile(99)},
          {"p999_ns", durations.percentile(99.9)},
          {"longest_ns", durations.longest()}};
}

/// Only one element is in memory at a time.
void print_array(TextOut& out, const auto& elements, auto&& describe) {
  out << '[';
  std::string_view separator;
  for (const auto& element : elements) {
    (out << std::exchange(separator, ",")).end_row();
    out << describe(element).dump(-1, ' ', true, WhyJson::error_handler_t::replace);
  }
  out << ']';
}

}  // namespace

void print_why_json(TextOut& out, const analysis::WaitReader& reader) {
  out << "{\"threads\": ";
  print_array(out, reader.chosen_threads(), [&](const analysis::Thread* thread) {
    return describe_explanation(reader, analysis::explain_thread(*thread, reader.model().causes()));
  });
  out << ",\n\"spans\": ";
  print_array(out, reader.spans().slowest(), [&](const analysis::Explanation& span) {
    return describe_explanation(reader, span);
  });
  out << ",\n\"percentiles\": ";
  print_array(out, reader.spans().kinds(), describe_durations);
  (out << '}').end_row();
}

}  // namespace collect::text
