// The fields of Printer's rows that come from a sample's `format::SampleDetails`.

#include "export/text/header_text.h"
#include "export/text/printer.h"
#include "export/text/sample_words.h"

namespace collect::text {
namespace {

void print_registers(TextOut& out, const format::Registers& registers,
                     std::string_view architecture) {
  if (registers.values.empty()) return;
  (out << " ABI:").number(registers.abi) << ' ';
  for (const auto& [name, value] : named_registers(registers, architecture))
    (out.padded(name, 5) << ":0x").hex(value) << ' ';
}

std::string page_size_text(std::uint64_t bytes) {
  return bytes == 0 ? "N/A" : size_with_letter(bytes);
}

}  // namespace

void Printer::print_early_details(const decode::SampleView& view, unsigned fields) {
  const auto details = format::details_of(view.sample, metadata_->events[view.event].attr);
  if (fields & kDataSrc) {
    const std::string text = data_source_text(details.data_source);
    data_source_width_ = std::max(data_source_width_, text.size());
    (out_.hex(details.data_source, 16) << ' ').padded(text, -static_cast<int>(data_source_width_));
  }
  if (fields & kWeight) out_.number(details.weight, 16);
  if (fields & kInsLat) out_.number(details.instruction_latency, 16);
  if (fields & kCgroup) (out_ << ' ').outside(view.cgroup().empty() ? "unknown" : view.cgroup());
}

void Printer::print_late_details(const decode::SampleView& view, unsigned fields) {
  const auto details = format::details_of(view.sample, metadata_->events[view.event].attr);
  if (fields & kIregs) print_registers(out_, details.interrupt_registers, metadata_->architecture);
  if (fields & kUregs) print_registers(out_, details.user_registers, metadata_->architecture);
  if (fields & (kBrstack | kBrstacksym)) print_branches(view, details.branches, fields);
  if (fields & kPhysAddr) out_.hex(details.physical_address, 16);
  if (fields & kDataPageSize) out_ << ' ' << page_size_text(details.data_page_size);
  if (fields & kCodePageSize) out_ << ' ' << page_size_text(details.code_page_size);
}

symbols::Frame Printer::frame_at(const decode::SampleView& view, std::uint64_t address) {
  format::Sample there = view.sample;
  there.ip = address;
  there.in_kernel = view.tasks.kernel().find(address) != nullptr;
  return symbolizer_.leaf({view.event, there, view.tasks});
}

void Printer::print_branches(const decode::SampleView& view, format::Bytes branches,
                             unsigned fields) {
  const auto print_end = [&](std::uint64_t address) {
    const symbols::Frame frame = frame_at(view, address);
    const symbols::Function& function = symbolizer_.function(frame.function);
    if (fields & kBrstack) {
      (out_ << "0x").hex(address);
    } else if (function.resolved) {
      (out_.outside(function.name) << "+0x").hex(frame.offset);
    } else {
      out_ << "[unknown]";
    }
    if (fields & kDso) (out_ << '(').outside(function.dso) << ')';
    out_ << '/';
  };
  for (std::size_t at = 0; at < branches.size(); at += sizeof(perf_branch_entry)) {
    const auto branch = format::load<perf_branch_entry>(&branches[at]);
    if (fields & kBrstack) out_ << ' ';
    print_end(branch.from);
    print_end(branch.to);
    out_ << branch_flags_text(branch) << ' ';
  }
}

}  // namespace collect::text
