#include "capture/record_repair.h"

#include <algorithm>

namespace collect::capture {

std::span<std::byte> trim_oversized_ksymbol(std::span<std::byte> record, format::Layout layout) {
  constexpr std::size_t kNameOffset = 24;
  perf_event_header header = format::header_of(record);
  if (header.type != PERF_RECORD_KSYMBOL || record.size() <= kNameOffset) return record;
  const auto name = record.subspan(kNameOffset);
  const auto length =
      static_cast<std::size_t>(std::ranges::find(name, std::byte{0}) - name.begin());
  const std::size_t size = kNameOffset + format::round_up(length + 1, 8) + layout.trailer_bytes();
  if (size >= record.size()) return record;
  header.size = static_cast<std::uint16_t>(size);
  format::store(record.data(), header);
  return record.first(size);
}

void clear_leaked_build_id_flag(std::span<std::byte> record, const perf_event_attr& attr) {
  perf_event_header header = format::header_of(record);
  if (header.type != PERF_RECORD_MMAP2 || attr.build_id) return;
  header.misc &= static_cast<std::uint16_t>(~PERF_RECORD_MISC_MMAP_BUILD_ID);
  format::store(record.data(), header);
}

}  // namespace collect::capture
