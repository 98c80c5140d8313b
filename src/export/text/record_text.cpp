#include "export/text/record_text.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include "export/text/sample_words.h"
#include "format/decoder.h"
#include "format/process_records.h"
#include "os/text.h"
#include "symbols/cache_paths.h"

namespace collect::text {
namespace {

std::string map_text(const perf_event_header& header, format::Decoder body) {
  const auto [pid, tid] = body.take<std::array<int, 2>>();
  const auto [start, length, offset] = body.take<std::array<std::uint64_t, 3>>();
  const std::string place = fmt::format("{}/{}: [{}({}) @ {}", pid, tid, prefixed_hex(start),
                                        prefixed_hex(length), prefixed_hex(offset));
  if (header.type == PERF_RECORD_MMAP) {
    return fmt::format("MMAP {}]: {} {}", place,
                       header.misc & PERF_RECORD_MISC_MMAP_DATA ? 'r' : 'x',
                       os::printable(body.text()));
  }
  std::string file;
  if (header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
    const std::size_t size = body.take<std::array<std::uint8_t, 4>>()[0];
    const std::string_view id = format::as_text(body.bytes(format::kMaxBuildIdBytes));
    file = "<" + symbols::to_hex(id.substr(0, size)) + ">";
  } else {
    const auto device = body.take<std::array<std::uint32_t, 2>>();
    const auto [inode, generation] = body.take<std::array<std::uint64_t, 2>>();
    file = fmt::format("{:02x}:{:02x} {} {}", device[0], device[1], inode, generation);
  }
  const auto [protection, flags] = body.take<std::array<std::uint32_t, 2>>();
  return fmt::format("MMAP2 {} {}]: {}{}{}{} {}", place, file, protection & PROT_READ ? 'r' : '-',
                     protection & PROT_WRITE ? 'w' : '-', protection & PROT_EXEC ? 'x' : '-',
                     flags & MAP_SHARED ? 's' : 'p', os::printable(body.text()));
}

std::string switch_text(const perf_event_header& header, format::Decoder body) {
  const bool out = (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
  const bool preempted = (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
  const char* direction = !out ? "IN" : preempted ? "OUT preempt" : "OUT";
  if (header.type == PERF_RECORD_SWITCH) return fmt::format("SWITCH {:<11}", direction);
  const auto [pid, tid] = body.take<std::array<int, 2>>();
  return fmt::format("SWITCH_CPU_WIDE {:<11}  {} pid/tid: {:5}/{:<5}", direction,
                     out ? "next" : "prev", pid, tid);
}

std::string namespaces_text(format::Decoder body) {
  constexpr std::array kKinds = {"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"};
  const auto [pid, tid] = body.take<std::array<int, 2>>();
  const std::uint64_t count = body.u64();
  std::string text = fmt::format("NAMESPACES {}/{} - nr_namespaces: {}\n\t\t[", pid, tid, count);
  for (std::size_t i = 0; i < count && !body.overrun(); ++i) {
    if (i != 0) text += i % 4 == 0 ? ", \n\t\t " : ", ";
    const auto [device, inode] = body.take<format::Namespaces::Link>();
    text += fmt::format("{}/{}: {}/{}", i, i < kKinds.size() ? kKinds.at(i) : "UNKNOWN", device,
                        prefixed_hex(inode));
  }
  return text + "]";
}

std::string text_after_prefix(const perf_event_header& header, format::Decoder body) {
  switch (header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2: return map_text(header, body);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE: return switch_text(header, body);
    case PERF_RECORD_NAMESPACES: return namespaces_text(body);
    case PERF_RECORD_COMM: {
      const auto [pid, tid] = body.take<std::array<int, 2>>();
      return fmt::format("COMM{}: {}:{}/{}",
                         header.misc & PERF_RECORD_MISC_COMM_EXEC ? " exec" : "",
                         os::printable(body.text()), pid, tid);
    }
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT: {
      const auto [pid, parent_pid, tid, parent_tid] = body.take<std::array<int, 4>>();
      return fmt::format("{}({}:{}):({}:{})", header.type == PERF_RECORD_FORK ? "FORK" : "EXIT",
                         pid, tid, parent_pid, parent_tid);
    }
    case PERF_RECORD_CGROUP: {
      const std::uint64_t id = body.u64();
      return fmt::format("CGROUP cgroup: {} {}", id, os::printable(body.text()));
    }
    case PERF_RECORD_KSYMBOL: {
      const std::uint64_t address = body.u64();
      const std::uint32_t length = body.u32();
      const auto [type, flags] = body.take<std::array<std::uint16_t, 2>>();
      return fmt::format("KSYMBOL addr {:x} len {} type {} flags {:#x} name {}", address, length,
                         type, flags, os::printable(body.text()));
    }
    case PERF_RECORD_BPF_EVENT: {
      const auto [type, flags] = body.take<std::array<std::uint16_t, 2>>();
      return fmt::format("BPF_EVENT type {}, flags {}, id {}", type, flags, body.u32());
    }
    case PERF_RECORD_LOST: {
      const auto [id, count] = body.take<std::array<std::uint64_t, 2>>();
      return fmt::format("LOST: id:{}: lost:{}", id, count);
    }
    case PERF_RECORD_LOST_SAMPLES: return fmt::format("LOST_SAMPLES: lost samples :{}", body.u64());
    case PERF_RECORD_THROTTLE: return "THROTTLE";
    case PERF_RECORD_UNTHROTTLE: return "UNTHROTTLE";
    case PERF_RECORD_READ: return "READ";
    case format::kFinishedRound: return "FINISHED_ROUND";
    default: return std::to_string(header.type);
  }
}

}  // namespace

std::string prefixed_hex(std::uint64_t value) {
  return value == 0 ? "0" : fmt::format("{:#x}", value);
}

std::string record_text(format::Bytes record) {
  return "PERF_RECORD_" + text_after_prefix(format::header_of(record),
                                            format::Decoder(record.subspan(format::kHeaderBytes)));
}

std::string record_marks(format::Bytes record) {
  const perf_event_header header = format::header_of(record);
  std::string marks(mode_letter(header.misc));
  const auto mark = [&](unsigned bit, char letter) {
    if (header.misc & bit) marks += letter;
  };
  if (header.type == PERF_RECORD_MMAP || header.type == PERF_RECORD_MMAP2)
    mark(PERF_RECORD_MISC_MMAP_DATA, 'M');
  if (header.type == PERF_RECORD_COMM) mark(PERF_RECORD_MISC_COMM_EXEC, 'E');
  if (header.type == PERF_RECORD_SWITCH || header.type == PERF_RECORD_SWITCH_CPU_WIDE) {
    mark(PERF_RECORD_MISC_SWITCH_OUT, 'S');
    mark(PERF_RECORD_MISC_SWITCH_OUT_PREEMPT, 'p');
  }
  return marks;
}

}  // namespace collect::text
