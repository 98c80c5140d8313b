#include "capture/ring_drainer.h"

#include <algorithm>
#include <bit>

#include "capture/record_repair.h"
#include "format/process_records.h"

namespace collect::capture {

using format::load;
using format::store;
using Role = event::Event::Role;

namespace {

/// Small enough to be still in the first-level cache when it is edited.
constexpr std::size_t kPortionBytes = 16 * kKiB;
/// A header, and the words of `Layout::kAlwaysSampled`.
constexpr std::size_t kSmallestSampleBytes = 40;

std::size_t largest_record_bytes(const event::Events& events) {
  // Room for a path, a tracepoint's payload, a call chain or a chunk from BPF programs.
  constexpr std::size_t kWithoutStack = 12 * kKiB;
  std::size_t stack = 0;
  for (const event::Event& event : events) {
    stack = std::max<std::size_t>(stack, event.attr.sample_stack_user);
  }
  return std::min(kWithoutStack + stack, format::kMaxRecordBytes);
}

std::optional<std::size_t> only_software_counter(const event::Events& events) {
  const auto is_one = event::samples_software_counter;
  if (std::ranges::count_if(events, is_one) != 1) return std::nullopt;
  return std::ranges::find_if(events, is_one) - events.begin();
}

/// The PERF_SAMPLE_RAW data of a bpf-output event's sample, which has no other optional field than
/// the CPU.
format::Bytes chunk_in(format::Bytes sample) {
  constexpr std::size_t kRawSizeOffset = kSmallestSampleBytes + 8;
  constexpr std::size_t kRawOffset = kRawSizeOffset + 4;
  return sample.subspan(std::min(kRawOffset, sample.size()));
}

std::byte* word_of(std::span<std::byte> record, std::size_t index) {
  return &record[format::kHeaderBytes + 8 * index];
}

}  // namespace

RingDrainer::RingDrainer(Pipeline& pipeline, BatchBuilder& batches)
    : pipeline_(pipeline),
      batches_(batches),
      largest_record_bytes_(largest_record_bytes(pipeline.config.events)),
      only_software_counter_(only_software_counter(pipeline.config.events)),
      scratch_(BatchBuilder::kChunkBytes) {}

void RingDrainer::add_kernel_event(DuplicateFilter::Identity identity, std::size_t event, Cpu cpu) {
  const event::Event& known = pipeline_.config.events[event];
  Account& account = batches_.account(event, cpu);
  const bool reads = (known.attr.sample_type & PERF_SAMPLE_READ) != 0;
  if (reads) totals_.try_emplace(account.id, 0);
  KernelEvent& kernel_event = kernel_events_[identity.kernel_id];
  kernel_event = {identity, &known, &account, known.pauses() && !reads};
  if (known.role == Role::bpf_output) kernel_event.expander = expanders_.at(cpu).get();
  if (event == only_software_counter_) software_events_.try_emplace(cpu, &kernel_event);
  if (known.role == Role::snapshot_trigger && known.span) watches_spans_ = true;
  if (identity.late && !duplicates_) duplicates_.emplace(pipeline_.thread_exits);
}

void RingDrainer::add_expander(Cpu cpu, std::unique_ptr<Expander> expander) {
  expanders_.emplace(cpu, std::move(expander));
}

bool RingDrainer::drain(RingView ring, Cpu cpu, std::uint64_t head, bool force) {
  for (std::uint64_t tail = ring.tail(); tail != head;) {
    const bool may_wait = !force && head - tail < ring.size() / 2;
    std::size_t taken = head - tail;
    if (const auto first_bytes = ring.record_size(tail, head)) {
      std::array<std::byte, 16> start{};
      if (!expanders_.empty() && *first_bytes >= start.size()) ring.copy(tail, start);
      Expander* const expander = expander_for(start);
      taken = expander != nullptr ? take_chunk(ring, *expander, *first_bytes, may_wait)
                                  : take_portion(ring, cpu, head, *first_bytes, may_wait);
    } else {
      // Nothing says where the next record starts, but the head is always at the start of one.
      pipeline_.ledger.add_malformed_record();
    }
    check_room(ring, cpu);
    if (taken == 0) return false;
    ring.release(tail += taken);
  }
  return true;
}

void RingDrainer::drain_snapshot(format::Buffer records, Cpu cpu) {
  // Laid out as a forward ring, the copy takes the way of any other records. Its control page's
  // head stays at the start, so that `check_room` never takes the copy for a ring that was full.
  const std::size_t head = records.size();
  records.resize(std::bit_ceil(head));
  perf_event_mmap_page control{};
  drain({control, records}, cpu, head, true);
}

void RingDrainer::for_each_stamp(format::Bytes records, const Expander::Visit& visit) const {
  format::for_each_record(records, [&](format::Bytes record) {
    if (record.size() <= pipeline_.config.layout.trailer_bytes()) return;
    if (const Expander* expander = expander_for(record)) {
      expander->for_each_stamp(chunk_in(record), visit);
    } else {
      visit(pipeline_.config.layout.stamp_of(record));
    }
  });
}

void RingDrainer::check_room(RingView ring, Cpu cpu) {
  if (ring.head() <= ring.tail()) return;
  // The largest record may not even fit in a small ring, which counts as full from a quarter on.
  const std::size_t needed = std::min(largest_record_bytes_, ring.size() / 4 * 3);
  if (ring.head() - ring.tail() + needed <= ring.size()) return;
  pipeline_.ledger.note_full_ring();
  drops_[cpu].note_full();
}

Expander* RingDrainer::expander_for(format::Bytes record) const {
  if (format::header_of(record).type != PERF_RECORD_SAMPLE) return nullptr;
  const auto found =
      kernel_events_.find(load<std::uint64_t>(&record[format::Layout::kSampleIdOffset]));
  return found != kernel_events_.end() ? found->second.expander : nullptr;
}

std::size_t RingDrainer::take_chunk(RingView ring, Expander& expander, std::size_t bytes,
                                    bool may_wait) {
  const std::span<std::byte> record = std::span(scratch_).first(bytes);
  ring.copy(ring.tail(), record);
  return expander.expand_chunk(chunk_in(record), may_wait) ? bytes : 0;
}

std::size_t RingDrainer::take_portion(RingView ring, Cpu cpu, std::uint64_t head,
                                      std::size_t first_bytes, bool may_wait) {
  std::span<std::byte> portion = scratch_;
  Disposition disposition = Disposition::over_size_limit;
  if (const std::int64_t allowed = pipeline_.size_limit.left(); allowed > 0) {
    const auto room = batches_.room(first_bytes);
    if (room.empty() && may_wait) return 0;
    disposition = room.empty() ? Disposition::drop : Disposition::keep;
    const auto wanted =
        std::max<std::uint64_t>(first_bytes, static_cast<std::uint64_t>(allowed) / 8 * 8);
    if (!room.empty()) portion = room.first(std::min<std::uint64_t>(room.size(), wanted));
  }
  const std::size_t most = std::max(4 * first_bytes, kPortionBytes);
  portion = portion.first(std::min<std::uint64_t>({portion.size(), most, head - ring.tail()}));
  ring.copy(ring.tail(), portion);
  return process_portion(portion, cpu, disposition);
}

std::size_t RingDrainer::process_portion(std::span<std::byte> portion, Cpu cpu,
                                         Disposition disposition) {
  const bool has_fast_path = disposition == Disposition::keep && !duplicates_;
  std::byte* const start = portion.data();
  std::size_t at = 0;
  std::size_t kept = 0;
  while (at < portion.size()) {
    std::byte* const record = start + at;
    const auto header = load<perf_event_header>(record);
    // `drain` has checked the first record, and deals with any other that ends the portion here.
    if (header.size == 0 || header.size % 8 != 0 || header.size > portion.size() - at) break;

    std::size_t bytes = 0;
    if (header.type == PERF_RECORD_SAMPLE && header.size >= kSmallestSampleBytes) [[likely]] {
      const KernelEvent* kernel_event =
          kernel_event_of(load<std::uint64_t>(record + format::Layout::kSampleIdOffset));
      if (kernel_event != nullptr && kernel_event->expander != nullptr) break;
      if (kernel_event != nullptr && kernel_event->plain && has_fast_path) {
        bytes = take_sample_run(portion.subspan(at), *kernel_event);
      }
    }
    bool keep = true;
    if (bytes == 0) {
      bytes = header.size;
      keep = process_record({record, bytes}, cpu, disposition);
    }
    if (keep && kept != at) std::memmove(start + kept, record, bytes);
    if (keep) kept += bytes;
    at += bytes;
  }
  if (disposition == Disposition::keep) batches_.commit(kept);
  return at;
}

/// A flood is mostly samples of one event and size. Stepping by that size, rather than by what
/// each header says, lets the processor load the next records without waiting for this one.
std::size_t RingDrainer::take_sample_run(std::span<std::byte> records,
                                         const KernelEvent& kernel_event) {
  const auto header = load<std::uint64_t>(records.data());
  const std::size_t size = format::header_of(records).size;
  const std::uint64_t kernel_id = kernel_event.identity.kernel_id;
  const std::uint64_t stable_id = kernel_event.account->id;
  const bool watches_pid = kernel_event.event->exclude_collector;
  const Pid own_pid = collector_.process();
  const Pid helper_pid = collector_.helper();
  std::uint64_t count = 0;
  for (; records.size() >= size; records = records.subspan(size), ++count) {
    std::byte* const id = &records[format::Layout::kSampleIdOffset];
    if (load<std::uint64_t>(records.data()) != header || load<std::uint64_t>(id) != kernel_id)
      break;
    const auto pid = load<Pid>(&records[format::Layout::kSampleTaskOffset]);
    if (watches_pid && (pid == own_pid || pid == helper_pid)) break;
    store(id, stable_id);
    // The next portion is copied there, and a batch that comes back from the writer is cold.
    __builtin_prefetch(id + kPortionBytes, 1);
  }
  if (count != 0) batches_.count(*kernel_event.account, count);
  return count * size;
}

RingDrainer::KernelEvent* RingDrainer::look_up(std::uint64_t kernel_id) {
  const auto found = kernel_events_.find(kernel_id);
  return found != kernel_events_.end() ? &found->second : nullptr;
}

RingDrainer::KernelEvent* RingDrainer::identify(format::Bytes record, Cpu cpu) {
  const bool is_sample = format::header_of(record).type == PERF_RECORD_SAMPLE;
  const std::size_t least = is_sample
                                ? kSmallestSampleBytes
                                : format::kHeaderBytes + pipeline_.config.layout.trailer_bytes();
  if (record.size() < least) return nullptr;
  KernelEvent* const kernel_event = kernel_event_of(format::Layout::id_of(record));
  if (kernel_event != nullptr || !is_sample) return kernel_event;
  // Since 6.3 some kernels give all events on one software counter the first one's id, even if
  // that event is another profiler's.
  const auto only = software_events_.find(cpu);
  return only != software_events_.end() ? only->second : nullptr;
}

bool RingDrainer::process_record(std::span<std::byte> record, Cpu cpu, Disposition disposition) {
  record = trim_oversized_ksymbol(record, pipeline_.config.layout);
  KernelEvent* const kernel_event = identify(record, cpu);
  if (kernel_event == nullptr) {
    // An id that the file has not declared would be fatal to perf.
    pipeline_.ledger.add_malformed_record();
    return false;
  }
  const perf_event_header header = format::header_of(record);
  Account& account = *kernel_event->account;
  store(&record[format::Layout::id_offset(header)], account.id);

  if (header.type == PERF_RECORD_LOST) {
    process_lost_record(record, *kernel_event);
    return disposition == Disposition::keep;
  }
  if (is_duplicate(record, *kernel_event)) return false;
  if (kernel_event->event->role == Role::snapshot_trigger) {
    if (header.type != PERF_RECORD_SAMPLE || is_from_collector(record)) return false;
    if (kernel_event->event->span) {
      span_marks_.push_back({pipeline_.config.layout.stamp_of(record), kernel_event->event->span});
    } else {
      pipeline_.requests.snapshot();
    }
    return false;
  }
  if (format::is_process_record(header.type)) {
    take_process_record(record, *kernel_event);
    return false;
  }
  switch (header.type) {
    case PERF_RECORD_SAMPLE: return process_sample(record, *kernel_event, disposition);
    case PERF_RECORD_THROTTLE: ++pipeline_.ledger[account.id].throttles; [[fallthrough]];
    case PERF_RECORD_UNTHROTTLE:
      store(word_of(record, 1), account.id);
      store(word_of(record, 2), account.id);
      break;
    case PERF_RECORD_LOST_SAMPLES: {
      // The hardware's own buffer overflowed. If this record is kept, it tells the file so.
      const auto lost = load<std::uint64_t>(word_of(record, 0));
      pipeline_.ledger[account.id].lost_in_ring += lost;
      if (disposition == Disposition::drop) batches_.add_loss(account, lost);
      break;
    }
    default:
      if (kernel_event->event->role == Role::process_records)
        return count_or_lose(*kernel_event, disposition);
  }
  return disposition == Disposition::keep;
}

/// A LOST record gives the whole ring's loss under the id of whichever event wrote next. So it only
/// prompts the reader to read each event's own counter.
void RingDrainer::process_lost_record(std::span<std::byte> record,
                                      const KernelEvent& kernel_event) {
  const Account& account = *kernel_event.account;
  const auto lost = load<std::uint64_t>(word_of(record, 1));
  loss_noticed_ = true;
  if (watches_spans_ && !kernel_event.event->attr.write_backward) {
    span_marks_.push_back({pipeline_.config.layout.stamp_of(record), std::nullopt});
  }
  drops_[account.cpu].note_lost_record(lost);
  if (!(kernel_event.event->attr.read_format & format::kReadFormatLost))
    add_ring_loss(0, account.cpu, lost);
  // The events that are not recorded have no ids in the file.
  const std::uint64_t id = kernel_event.event->role == Role::samples
                               ? account.id
                               : pipeline_.config.ids.id(0, account.cpu);
  store(word_of(record, 0), id);
  store(&record[record.size() - 8], id);
}

bool RingDrainer::is_duplicate(format::Bytes record, const KernelEvent& kernel_event) {
  if (!duplicates_) return false;
  format::Stamp stamp = pipeline_.config.layout.stamp_of(record);
  stamp.id = kernel_event.account->id;
  if (!duplicates_->is_duplicate(stamp, kernel_event.identity)) return false;
  dropped_duplicates_ = true;
  if (kernel_event.event->use == event::Event::Use::group_reads) pipeline_.ledger.note_disorder();
  return true;
}

bool RingDrainer::is_from_collector(format::Bytes sample) {
  const format::Stamp stamp = pipeline_.config.layout.stamp_of(sample);
  return collector_.contains(stamp.pid, stamp.tid);
}

bool RingDrainer::process_sample(std::span<std::byte> record, KernelEvent& kernel_event,
                                 Disposition disposition) {
  if (kernel_event.event->exclude_collector && is_from_collector(record)) return false;
  if (kernel_event.event->attr.sample_type & PERF_SAMPLE_READ) rewrite_counts(record, kernel_event);
  if (paused_ && kernel_event.event->outlasts_pauses) {
    perf_event_header header = format::header_of(record);
    header.misc |= kTakenInPause;
    store(record.data(), header);
  }
  return count_or_lose(kernel_event, disposition);
}

bool RingDrainer::count_or_lose(const KernelEvent& kernel_event, Disposition disposition) {
  if (disposition == Disposition::keep) batches_.count(*kernel_event.account, 1);
  if (disposition == Disposition::drop) {
    pipeline_.ledger[kernel_event.account->id].lost_in_buffer.fetch_add(1,
                                                                        std::memory_order_relaxed);
    if (kernel_event.event->role == Role::samples) batches_.add_loss(*kernel_event.account, 1);
  }
  return disposition == Disposition::keep;
}

void RingDrainer::take_process_record(std::span<std::byte> record,
                                      const KernelEvent& kernel_event) {
  const std::uint32_t type = format::header_of(record).type;
  // Every task outside our pid namespace has pid 0, so its name and maps would go to all of them.
  if (type != PERF_RECORD_KSYMBOL && load<Pid>(&record[8]) == Pid{0}) return;
  clear_leaked_build_id_flag(record, kernel_event.event->attr);
  if (type == PERF_RECORD_EXIT) {
    const format::Stamp stamp = pipeline_.config.layout.stamp_of(record);
    pipeline_.thread_exits.note(stamp.tid, stamp.time);
  }
  if (type == PERF_RECORD_FORK && watches_forks_ &&
      kernel_event.event->reach == event::Event::Reach::target) {
    const format::Stamp parent = pipeline_.config.layout.stamp_of(record);
    forks_.push_back({load<Pid>(&record[8]), load<Tid>(&record[16]), parent.tid, parent.time});
  }
  if (!batches_.add_process_record(record, *kernel_event.account))
    count_or_lose(kernel_event, Disposition::drop);
}

/// perf takes the difference between one id's successive counts. Many kernel events stand behind a
/// stable id, so the sample must show their sum. The counts of inherited events stay as they are,
/// since perf keeps those apart by thread.
void RingDrainer::rewrite_counts(std::span<std::byte> record, const KernelEvent& kernel_event) {
  const perf_event_attr& attr = kernel_event.event->attr;
  std::byte* const values = &record[format::ReadLayout::offset_in_sample(attr.sample_type)];
  const format::ReadLayout layout(attr.read_format);
  for (std::size_t i = 0; i < layout.entries(values); ++i) {
    const auto entry = layout.entry(i);
    KernelEvent* const member = kernel_event_of(load<std::uint64_t>(values + entry.id));
    if (member == nullptr) continue;
    const auto value = load<std::uint64_t>(values + entry.value);
    std::uint64_t& total = totals_[member->account->id];
    total += value - std::exchange(member->last_value, value);
    if (!attr.inherit) store(values + entry.value, total);
    store(values + entry.id, member->account->id);
  }
}

void RingDrainer::add_ring_loss(std::size_t event, Cpu cpu, std::uint64_t records) {
  const event::Event& known = pipeline_.config.events[event];
  Account& account = batches_.account(event, cpu);
  const bool is_timer =
      known.attr.type == PERF_TYPE_SOFTWARE && known.attr.config <= PERF_COUNT_SW_TASK_CLOCK;
  const std::uint64_t dropped = is_timer ? drops_[cpu].take_dropped(records) : records;
  pipeline_.ledger[account.id].lost_in_ring += dropped;
  pipeline_.ledger[account.id].missed_periods += records - dropped;
  if (known.role != Role::samples) return;
  batches_.add_loss(account, dropped);
  batches_.add_missed_periods(account, records - dropped);
}

}  // namespace collect::capture
