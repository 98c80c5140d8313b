#include "export/perfetto/trace_file.h"

#include <utility>

#include "os/text.h"

namespace collect::perfetto {

void TraceFile::flush() {
  write_(buffer_);
  buffer_.clear();
}

std::uint64_t Sequence::intern(field::Tag table, std::string_view text) {
  auto& known = tables_[table];
  if (const auto found = known.find(text); found != known.end()) return found->second;
  const std::uint64_t iid = known.size() + 1;
  known.emplace(text, iid);
  Message data = interned_data();
  Message entry(data, table);
  entry.add_uint64(field::interned_string::kIid, iid);
  entry.add_string(field::interned_string::kText, os::printable(text));
  return iid;
}

void Sequence::start(Message& packet, std::uint64_t time) {
  constexpr std::uint32_t kIncrementalStateCleared = 1;
  packet.add_uint64(field::packet::kTimestamp, time);
  packet.add_uint32(field::packet::kSequenceId, id_);
  if (!std::exchange(has_packets_, true))
    packet.add_uint32(field::packet::kSequenceFlags, kIncrementalStateCleared);
  if (interned_.empty()) return;
  packet.add_message(field::packet::kInternedData, interned_);
  interned_.clear();
}

}  // namespace collect::perfetto
