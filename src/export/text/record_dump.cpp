#include "export/text/record_dump.h"

#include <fmt/core.h>

#include "export/text/record_text.h"

namespace collect::text {

void RecordDump::take(format::Bytes record) {
  const std::uint32_t type = format::header_of(record).type;
  print_bytes(record);
  format::Sample sample;
  const std::size_t event =
      type < format::kHeaderAttr ? schema_->event_of(record) : format::Schema::kUnknown;
  const bool is_decoded =
      event != format::Schema::kUnknown && schema_->decode(record, event, sample);
  if (sample.stamp.cpu != Cpu::any) out_.number(number(sample.stamp.cpu)) << ' ';
  (out_.number(sample.stamp.time) << " [0x").hex(record.size()) << "]: ";
  if (type == PERF_RECORD_SAMPLE && is_decoded) {
    print_sample(sample);
  } else {
    out_ << record_text(record);
  }
  (out_ << '\n').end_row();
}

void RecordDump::print_bytes(format::Bytes record) {
  constexpr std::size_t kBytesInRow = 16;
  (out_ << ". ... raw event: size ").number(record.size()) << " bytes\n";
  for (std::size_t at = 0; at < record.size(); at += kBytesInRow) {
    const std::string_view row = format::as_text(record).substr(at, kBytesInRow);
    (out_ << ".  ").number<16>(at, 4, '0') << ": ";
    for (const char byte : row) (out_ << ' ').number<16>(static_cast<std::uint8_t>(byte), 2, '0');
    out_.padded("", static_cast<int>(3 * (kBytesInRow - row.size()) + 2));
    for (const char byte : row) out_ << (byte >= ' ' && byte <= '~' ? byte : '.');
    out_.padded("", static_cast<int>(kBytesInRow - row.size())) << '\n';
  }
  out_ << '\n';
}

void RecordDump::print_sample(const format::Sample& sample) {
  out_ << fmt::format("PERF_RECORD_SAMPLE(IP, {:#x}): {}/{}: {} period: {} addr: {}", sample.misc,
                      number(sample.stamp.pid), number(sample.stamp.tid), prefixed_hex(sample.ip),
                      sample.period, prefixed_hex(sample.address));
  const std::size_t frames = sample.callchain.size() / 8;
  if (frames != 0) (out_ << "\n... FP chain: nr:").number(frames);
  for (std::size_t i = 0; i < frames; ++i) {
    (out_ << "\n..... ").number(i, 2) << ": ";
    out_.number<16>(format::load<std::uint64_t>(&sample.callchain[8 * i]), 16, '0');
  }
}

}  // namespace collect::text
