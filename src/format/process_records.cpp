#include "format/process_records.h"

#include <sys/mman.h>

#include <algorithm>

#include "format/decoder.h"

namespace collect::format {
namespace {

/// PERF_RECORD_MISC_MMAP_BUILD_ID, which kernel headers before 5.12 lack.
constexpr unsigned kMiscBuildId = 1U << 14;

Mmap decode_mmap(Decoder& fields, const perf_event_header& header) {
  const unsigned misc = header.misc;
  Mmap mmap{fields.take<Pid>(), fields.take<Tid>(), fields.take<std::uint64_t>(),
            fields.take<std::uint64_t>(), fields.take<std::uint64_t>()};
  mmap.kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
  if (header.type == PERF_RECORD_MMAP) {
    mmap.protection = misc & PERF_RECORD_MISC_MMAP_DATA ? PROT_READ : PROT_READ | PROT_EXEC;
    mmap.path = fields.text();
    return mmap;
  }
  if (misc & kMiscBuildId) {
    const std::size_t size = fields.take<std::array<std::uint8_t, 4>>()[0];
    const auto id = fields.take<std::array<char, kMaxBuildIdBytes>>();
    mmap.build_id.assign(id.data(), std::min(size, id.size()));
  } else {
    mmap.major = fields.take<std::uint32_t>();
    mmap.minor = fields.take<std::uint32_t>();
    mmap.inode = fields.take<std::uint64_t>();
    fields.take<std::uint64_t>();  // The inode's generation.
  }
  mmap.protection = fields.take<std::uint32_t>();
  mmap.flags = fields.take<std::uint32_t>();
  mmap.path = fields.text();
  return mmap;
}

std::optional<ProcessRecord> decode_body(const perf_event_header& header, Decoder& fields) {
  switch (header.type) {
    case PERF_RECORD_COMM:
      return Comm{fields.take<Pid>(), fields.take<Tid>(), fields.text(),
                  (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0};
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT: {
      const Fork task{fields.take<Pid>(), fields.take<Pid>(), fields.take<Tid>(),
                      fields.take<Tid>(), (header.misc & PERF_RECORD_MISC_FORK_EXEC) != 0};
      if (header.type == PERF_RECORD_FORK) return task;
      return Exit{task.pid, task.tid};
    }
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2: return decode_mmap(fields, header);
    case PERF_RECORD_KSYMBOL:
      return KernelSymbol{
          fields.take<std::uint64_t>(), fields.take<std::uint32_t>(), fields.take<std::uint16_t>(),
          (fields.take<std::uint16_t>() & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) != 0,
          fields.text()};
    case PERF_RECORD_NAMESPACES: {
      Namespaces namespaces{fields.take<Pid>(), fields.take<Tid>()};
      fields.take<std::uint64_t>();  // How many links follow.
      namespaces.links = fields.take<decltype(namespaces.links)>();
      return namespaces;
    }
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<ProcessRecord> decode_process_record(Bytes record) {
  Decoder fields(record.subspan(kHeaderBytes));
  auto decoded = decode_body(header_of(record), fields);
  if (fields.overrun()) decoded.reset();
  return decoded;
}

Cgroup decode_cgroup(Bytes record) {
  Decoder fields(record.subspan(kHeaderBytes));
  return {fields.u64(), fields.text()};
}

void SynthesizedRecords::append(std::uint32_t type, unsigned misc, std::uint64_t time,
                                auto&& body) {
  append_record(records_, type, misc, [&](Encoder& out) {
    body(out);
    std::array<std::byte, Layout::kMaxTrailerBytes> trailer{};
    layout_.store_trailer(trailer.data(), {.time = time});
    out.bytes(Bytes(trailer).first(layout_.trailer_bytes()));
  });
}

void SynthesizedRecords::add(const Comm& comm, std::uint64_t time) {
  append(PERF_RECORD_COMM, comm.exec ? PERF_RECORD_MISC_COMM_EXEC : 0, time,
         [&](Encoder& out) { out.raw(comm.pid).raw(comm.tid).text(comm.name, 8); });
}

void SynthesizedRecords::add(const Fork& fork, std::uint64_t time) {
  append(PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC, time, [&](Encoder& out) {
    out.raw(fork.pid).raw(fork.parent_pid).raw(fork.tid).raw(fork.parent_tid).u64(time);
  });
}

void SynthesizedRecords::add(const Mmap& mmap, std::uint64_t time) {
  // A maps file can show a longer path than any that a reader has room for.
  const std::string_view path = std::string_view(mmap.path).substr(0, 4095);
  unsigned misc = mmap.kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
  if (!(mmap.protection & PROT_EXEC)) misc |= PERF_RECORD_MISC_MMAP_DATA;
  if (!mmap.build_id.empty()) misc |= kMiscBuildId;
  // `perf sched timehist` reads no MMAP2, and would leave every kernel frame unnamed.
  if (mmap.kernel) {
    append(PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, time, [&](Encoder& out) {
      out.raw(mmap.pid).raw(mmap.tid).u64(mmap.start).u64(mmap.length).u64(mmap.offset);
      out.text(path, 8);
    });
  }
  append(PERF_RECORD_MMAP2, misc, time, [&](Encoder& out) {
    out.raw(mmap.pid).raw(mmap.tid).u64(mmap.start).u64(mmap.length).u64(mmap.offset);
    if (mmap.build_id.empty()) {
      out.u32(mmap.major).u32(mmap.minor).u64(mmap.inode).u64(0);
    } else {
      const std::string_view id = std::string_view(mmap.build_id).substr(0, kMaxBuildIdBytes);
      out.u8(id.size()).zeros(3).bytes(bytes_of(id)).zeros(kMaxBuildIdBytes - id.size());
    }
    out.u32(mmap.protection).u32(mmap.flags).text(path, 8);
  });
}

void SynthesizedRecords::add(const KernelSymbol& symbol, std::uint64_t time) {
  append(PERF_RECORD_KSYMBOL, 0, time, [&](Encoder& out) {
    out.u64(symbol.address).u32(symbol.length).u16(symbol.type);
    out.u16(symbol.removed ? PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER : 0).text(symbol.name, 8);
  });
}

void SynthesizedRecords::add(const Namespaces& namespaces, std::uint64_t time) {
  append(PERF_RECORD_NAMESPACES, 0, time, [&](Encoder& out) {
    out.raw(namespaces.pid).raw(namespaces.tid).u64(namespaces.links.size()).raw(namespaces.links);
  });
}

void SynthesizedRecords::add(const Cgroup& cgroup) {
  append(PERF_RECORD_CGROUP, 0, 0, [&](Encoder& out) {
    out.u64(cgroup.id).text(std::string_view(cgroup.path).substr(0, 4095), 8);
  });
}

}  // namespace collect::format
