// Apart from the rest of Printer, because the JSON library is slow to compile.

#include <fmt/core.h>

#include "export/text/json_row.h"
#include "export/text/printer.h"
#include "export/text/sample_words.h"

namespace collect::text {
namespace {

/// As text, since many JSON readers keep only 53 bits of a number.
std::string hex(std::uint64_t address) { return fmt::format("{:#x}", address); }

void add_details(Json& row, const format::SampleDetails& details, unsigned fields,
                 std::string_view architecture) {
  const auto registers_json = [&](const format::Registers& registers) {
    Json object = Json::object();
    for (const auto& [name, value] : named_registers(registers, architecture)) {
      // The upper half of a vector register has the name of the lower.
      object[object.contains(name) ? name + "_high" : name] = hex(value);
    }
    return object;
  };
  if (fields & kDataSrc) row["data_src"] = hex(details.data_source);
  if (fields & kWeight) row["weight"] = details.weight;
  if (fields & kInsLat) row["ins_lat"] = details.instruction_latency;
  if (fields & kIregs) row["iregs"] = registers_json(details.interrupt_registers);
  if (fields & kUregs) row["uregs"] = registers_json(details.user_registers);
  if (fields & kPhysAddr) row["phys_addr"] = hex(details.physical_address);
  if (fields & kDataPageSize) row["data_page_size"] = details.data_page_size;
  if (fields & kCodePageSize) row["code_page_size"] = details.code_page_size;
}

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
    add_frame(object, frame, symbolizer_.function(frame.function),
              fields & kBrstacksym ? fields | kSym | kSymoff : fields);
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
  if (fields & kTime) row["time_ns"] = shown_time(sample.stamp.time);
  if (const auto& clock = metadata_->clock; clock && (fields & kTod))
    row["wall_time_ns"] = clock->wall_time_of(sample.stamp.time);
  if (fields & kMisc) row["misc"] = mode_letter(sample.misc);
  if (fields & kCgroup) row["cgroup"] = view.cgroup().empty() ? Json() : Json(view.cgroup());
  if (fields & kPeriod) row["period"] = sample.period;
  if (fields & kAddr) row["addr"] = hex(sample.address);
  if (fields & kIp) add_place(row, symbolizer_.leaf(view));
  if (chain) {
    Json& frames = row["callchain"] = Json::array();
    for (const symbols::Frame& frame : stack(view)) add_place(frames.emplace_back(), frame);
  }
  if (fields & kDetails)
    add_details(row, format::details_of(sample, event.attr), fields, metadata_->architecture);
  if (fields & (kBrstack | kBrstacksym)) {
    const format::Bytes branches = format::details_of(sample, event.attr).branches;
    Json& list = row["brstack"] = Json::array();
    for (std::size_t at = 0; at < branches.size(); at += sizeof(perf_branch_entry)) {
      const auto branch = format::load<perf_branch_entry>(&branches[at]);
      Json& entry = list.emplace_back();
      add_place(entry["from"], frame_at(view, branch.from));
      add_place(entry["to"], frame_at(view, branch.to));
      entry["flags"] = branch_flags_text(branch);
    }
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
