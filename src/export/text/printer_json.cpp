// Apart from the rest of Printer, because the JSON library is slow to compile.

#include <fmt/core.h>

#include "export/text/json_row.h"
#include "export/text/printer.h"

namespace collect::text {
namespace {

/// As text, since many JSON readers keep only 53 bits of a number.
std::string hex(std::uint64_t address) { return fmt::format("{:#x}", address); }

}  // namespace

std::string line_of(const Json& object) {
  return object.dump(-1, ' ', true, Json::error_handler_t::replace);
}

void add_frame(Json& object, const symbols::Frame& frame, const symbols::Function& function,
               unsigned fields) {
  const bool mapped = frame.function != symbols::Symbolizer::kUnknown;
  object["ip"] = hex(frame.address);
  if (fields & kSym) object["sym"] = function.resolved ? Json(function.name) : Json();
  if (fields & kSymoff) object["symoff"] = function.resolved ? Json(frame.offset) : Json();
  if (fields & kDso) object["dso"] = mapped ? Json(function.dso) : Json();
  if ((fields & kDso) && frame.file_offset != frame.address) {
    object["dso_offset"] = hex(frame.file_offset);
  }
  if (frame.inlined) object["inlined"] = true;
}

void Printer::print_json(const decode::SampleView& view, unsigned fields, bool chain) {
  const format::Sample& sample = view.sample;
  const format::EventDescription& event = metadata_->events[view.event];
  const auto add_place = [&](Json& object, const symbols::Frame& frame) {
    add_frame(object, frame, symbolizer_.function(frame.function), fields);
    if (!(fields & kSrcline)) return;
    const auto [file, line] = lines_.line_of(frame);
    object["srcfile"] = file.empty() ? Json() : Json(file);
    object["srcline"] = file.empty() ? Json() : Json(line);
  };
  Json row = Json::object();
  if (fields & kEvent) row["event"] = event.name;
  if (fields & kComm) row["comm"] = view.thread_name().empty() ? Json() : Json(view.thread_name());
  if (fields & kPid) row["pid"] = number(sample.stamp.pid);
  if (fields & kTid) row["tid"] = number(sample.stamp.tid);
  if (fields & kCpu) row["cpu"] = number(sample.stamp.cpu);
  if (fields & kTime) row["time_ns"] = sample.stamp.time;
  if (fields & kPeriod) row["period"] = sample.period;
  if (fields & kAddr) row["addr"] = hex(sample.address);
  if (fields & kIp) add_place(row, symbolizer_.leaf(view));
  if (chain) {
    Json& frames = row["callchain"] = Json::array();
    for (const symbols::Frame& frame : symbolizer_.stack(view))
      add_place(frames.emplace_back(), frame);
  }
  if (const decode::Payloads* decoder = fields & kTrace ? payloads() : nullptr) {
    Json& object = row["fields"] = Json::object();
    for (const decode::Payloads::Field& field : decoder->fields(event.attr.config, sample.raw)) {
      std::visit([&](const auto& value) { object[std::string(field.name)] = value; }, field.value);
    }
  }
  out_ << line_of(row);
}

void Printer::print_json_count(const decode::Loss& loss, const char* key) {
  out_ << line_of({{"event", metadata_->events[loss.event].name},
                   {"cpu", loss.cpu == Cpu::any ? Json() : Json(number(loss.cpu))},
                   {key, loss.count}});
}

}  // namespace collect::text
