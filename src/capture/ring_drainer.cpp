#include "capture/ring_drainer.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/process_records.h"

namespace collect::capture {

using format::load;
using format::store;
using Role = event::Event::Role;

/// Small enough to be still in the first-level cache when it is sifted.
constexpr std::size_t kPortionBytes = 16 * kKiB;

RingDrainer::RingDrainer(Pipeline& pipeline, BatchBuilder& batches)
    : pipeline_(pipeline),
      batches_(batches),
      own_pid_{::getpid()},
      scratch_(BatchBuilder::kChunkBytes) {}

void RingDrainer::add_origin(DuplicateFilter::Source source, std::size_t event, Cpu cpu) {
  const event::Event& known = pipeline_.config.events[event];
  Account& account = batches_.account(event, cpu);
  const bool reads = (known.attr.sample_type & PERF_SAMPLE_READ) != 0;
  if (reads) totals_.try_emplace(account.id, 0);
  origins_[source.kernel_id] = {source, &known, &account, known.pauses() && !reads};
  if (source.late && !duplicates_) duplicates_.emplace(pipeline_.thread_exits);
}

bool RingDrainer::drain(RingView ring, std::uint64_t head, bool force) {
  for (std::uint64_t tail = ring.tail(); tail != head;) {
    if (ring.head() - tail + format::kMaxRecordBytes > ring.size())
      pipeline_.ledger.note_full_ring();
    const std::size_t first = ring.record_size(tail, head);
    const std::int64_t allowed = pipeline_.size_limit.left();
    std::span<std::byte> chunk = scratch_;
    Disposition disposition = Disposition::over_size_limit;
    if (allowed > 0) {
      const auto room = batches_.room(first);
      if (room.empty() && !force && head - tail < ring.size() / 2) return false;
      disposition = room.empty() ? Disposition::drop : Disposition::keep;
      const auto wanted =
          std::max<std::uint64_t>(first, static_cast<std::uint64_t>(allowed) / 8 * 8);
      if (!room.empty()) chunk = room.first(std::min<std::uint64_t>(room.size(), wanted));
    }
    const std::size_t portion = std::max(4 * first, kPortionBytes);
    chunk = chunk.first(std::min<std::uint64_t>({chunk.size(), portion, head - tail}));
    ring.copy(tail, chunk);
    tail += process_chunk(chunk, disposition);
    ring.release(tail);
  }
  return true;
}

std::size_t RingDrainer::process_chunk(std::span<std::byte> chunk, Disposition disposition) {
  const bool usual = disposition == Disposition::keep && !duplicates_;
  std::byte* const start = chunk.data();
  std::size_t at = 0;
  std::size_t kept = 0;
  while (at < chunk.size()) {
    std::byte* const record = start + at;
    const auto header = load<perf_event_header>(record);
    if (header.size < 2 * format::kHeaderBytes || header.size % 8 != 0) {
      throw_bad_record_size(header.size);
    }
    if (header.size > chunk.size() - at) break;

    std::byte* const id = record + format::Layout::id_offset(header);
    KernelEvent& origin = origin_of(load<std::uint64_t>(id));
    std::size_t bytes = 0;
    if (header.type == PERF_RECORD_SAMPLE && origin.plain && usual) [[likely]] {
      bytes = take_sample_run(chunk.subspan(at), origin);
    }
    bool keep = true;
    if (bytes == 0) {
      bytes = header.size;
      store(id, origin.account->id);
      keep = examine({record, bytes}, origin, disposition);
    }
    if (keep && kept != at) std::memmove(start + kept, record, bytes);
    if (keep) kept += bytes;
    at += bytes;
  }
  if (disposition == Disposition::keep) batches_.commit(kept);
  return at;
}

/// A flood is mostly samples of one source and size. Stepping by that size, rather than by what
/// each header says, lets the processor run ahead of its loads.
std::size_t RingDrainer::take_sample_run(std::span<std::byte> records, const KernelEvent& origin) {
  const auto header = load<std::uint64_t>(records.data());
  const std::size_t size = format::header_of(records).size;
  const std::uint64_t kernel_id = origin.source.kernel_id;
  const std::uint64_t stable_id = origin.account->id;
  const bool watches_pid = origin.event->exclude_collector;
  const Pid own_pid = own_pid_;
  std::uint64_t count = 0;
  for (; records.size() >= size; records = records.subspan(size), ++count) {
    std::byte* const id = &records[format::Layout::kSampleIdOffset];
    if (load<std::uint64_t>(records.data()) != header || load<std::uint64_t>(id) != kernel_id)
      break;
    if (watches_pid && load<Pid>(&records[format::Layout::kSampleTaskOffset]) == own_pid) break;
    store(id, stable_id);
    // The next portion is copied there, and a batch that comes back from the writer is cold.
    __builtin_prefetch(id + kPortionBytes, 1);
  }
  if (count != 0) batches_.count(*origin.account, count);
  return count * size;
}

bool RingDrainer::examine(std::span<std::byte> record, KernelEvent& origin,
                          Disposition disposition) {
  const std::uint32_t type = format::header_of(record).type;
  Account& account = *origin.account;
  const auto field = [&](std::size_t index) { return &record[format::kHeaderBytes + 8 * index]; };
  if (type == PERF_RECORD_LOST) {
    // It counts the whole ring's loss under whichever event wrote next, so the events are asked.
    loss_noticed_ = true;
    if (!(origin.event->attr.read_format & format::kReadFormatLost)) {
      add_ring_loss(0, account.cpu, load<std::uint64_t>(field(1)));
    }
    const auto& ids = pipeline_.ledger.ids();
    const std::uint64_t id =
        origin.event->role == Role::samples ? account.id : ids.id(0, account.cpu);
    store(field(0), id);
    store(&record[record.size() - 8], id);
    return disposition == Disposition::keep;
  }
  if (duplicates_) {
    format::Stamp stamp = pipeline_.config.layout.stamp_of(record);
    stamp.id = account.id;
    if (duplicates_->is_duplicate(stamp, origin.source)) {
      dropped_duplicates_ = true;
      if (origin.event->use == event::Event::Use::group_reads) pipeline_.ledger.note_disorder();
      return false;
    }
  }
  if (origin.event->role == Role::snapshot_trigger) {
    if (type == PERF_RECORD_SAMPLE && pipeline_.config.layout.stamp_of(record).pid != own_pid_) {
      pipeline_.requests.snapshot();
    }
    return false;
  }
  if (format::is_process_record(type)) {
    take_process_record(record, origin);
    return false;
  }
  switch (type) {
    case PERF_RECORD_SAMPLE: return examine_sample(record, origin, disposition);
    case PERF_RECORD_THROTTLE: ++pipeline_.ledger[account.id].throttles; [[fallthrough]];
    case PERF_RECORD_UNTHROTTLE:
      store(field(1), account.id);
      store(field(2), account.id);
      break;
    case PERF_RECORD_LOST_SAMPLES:
      // The hardware's own buffer overflowed, and this record already says so in the file.
      pipeline_.ledger[account.id].lost_in_ring += load<std::uint64_t>(field(0));
      if (disposition == Disposition::drop)
        batches_.add_loss(account, load<std::uint64_t>(field(0)));
      break;
    default:
      if (origin.event->role == Role::process_records) return count_or_lose(origin, disposition);
  }
  return disposition == Disposition::keep;
}

bool RingDrainer::examine_sample(std::span<std::byte> record, KernelEvent& origin,
                                 Disposition disposition) {
  if (origin.event->exclude_collector && pipeline_.config.layout.stamp_of(record).pid == own_pid_) {
    return false;
  }
  if (origin.event->attr.sample_type & PERF_SAMPLE_READ) rewrite_counts(record, origin);
  if (paused_ && origin.event->outlasts_pauses) {
    perf_event_header header = format::header_of(record);
    header.misc |= kTakenInPause;
    store(record.data(), header);
  }
  return count_or_lose(origin, disposition);
}

bool RingDrainer::count_or_lose(const KernelEvent& origin, Disposition disposition) {
  if (disposition == Disposition::keep) batches_.count(*origin.account, 1);
  if (disposition == Disposition::drop) {
    pipeline_.ledger[origin.account->id].lost_in_buffer.fetch_add(1, std::memory_order_relaxed);
    if (origin.event->role == Role::samples) batches_.add_loss(*origin.account, 1);
  }
  return disposition == Disposition::keep;
}

void RingDrainer::take_process_record(format::Bytes record, const KernelEvent& origin) {
  const std::uint32_t type = format::header_of(record).type;
  if (type == PERF_RECORD_EXIT) {
    const format::Stamp stamp = pipeline_.config.layout.stamp_of(record);
    pipeline_.thread_exits.note(stamp.tid, stamp.time);
  }
  if (type == PERF_RECORD_FORK && watches_forks_) {
    const format::Stamp parent = pipeline_.config.layout.stamp_of(record);
    forks_.push_back({load<Pid>(&record[8]), load<Tid>(&record[16]), parent.tid, parent.time});
  }
  if (!batches_.add_process_record(record, *origin.account))
    count_or_lose(origin, Disposition::drop);
}

/// A reader takes the difference between one id's successive counts. Many kernel events stand
/// behind a stable id, so it must show their sum. Inherited ones are told apart by thread instead.
void RingDrainer::rewrite_counts(std::span<std::byte> record, const KernelEvent& origin) {
  const perf_event_attr& attr = origin.event->attr;
  std::byte* const values = &record[format::ReadLayout::offset_in_sample(attr.sample_type)];
  const format::ReadLayout layout(attr.read_format);
  for (std::size_t i = 0; i < layout.entries(values); ++i) {
    const auto entry = layout.entry(i);
    KernelEvent& member = origin_of(load<std::uint64_t>(values + entry.id));
    const auto value = load<std::uint64_t>(values + entry.value);
    std::uint64_t& total = totals_[member.account->id];
    total += value - std::exchange(member.last_value, value);
    if (!attr.inherit) store(values + entry.value, total);
    store(values + entry.id, member.account->id);
  }
}

void RingDrainer::add_ring_loss(std::size_t event, Cpu cpu, std::uint64_t records) {
  Account& account = batches_.account(event, cpu);
  pipeline_.ledger[account.id].lost_in_ring += records;
  if (pipeline_.config.events[event].role == Role::samples) batches_.add_loss(account, records);
}

RingDrainer::KernelEvent& RingDrainer::look_up(std::uint64_t kernel_id) {
  const auto found = origins_.find(kernel_id);
  if (found == origins_.end()) {
    throw Error(fmt::format("a ring holds a record of the unknown event {}", kernel_id));
  }
  return found->second;
}

}  // namespace collect::capture
