#include "bpf/stage_expander.h"

#include <algorithm>
#include <atomic>
#include <cstring>

namespace collect::bpf {

using format::load;
using format::store;

namespace {

/// Room for the samples of any one record, with the zeros that are written past the last.
constexpr std::size_t kMostSampleBytes = 512;
constexpr std::uint64_t kUnstagedSequence = UINT64_MAX;

std::uint64_t load_acquire(__u64& shared) {
  return std::atomic_ref(shared).load(std::memory_order_acquire);
}

/// Appends a `__data_loc` string to the payload's fields. Returns its size with the NUL.
std::size_t write_string(const PayloadLayout& layout, const PayloadLayout::String& string,
                         const std::byte* words, std::byte* payload) {
  const std::size_t length =
      ::strnlen(reinterpret_cast<const char*>(words + string.from), string.most_bytes - 1U);
  std::memcpy(payload + layout.fields_end, words + string.from, length);
  // Its NUL, and the padding up to the end of the sample.
  std::memset(payload + layout.fields_end + length, 0, 16);
  store(payload + string.to, static_cast<std::uint32_t>((length + 1) << 16 | layout.fields_end));
  return length + 1;
}

}  // namespace

StageExpander::StageExpander(const Plan& plan, Stage& stage, Cpu cpu, capture::Pipeline& pipeline,
                             capture::BatchBuilder& batches)
    : stage_(stage),
      cpu_(cpu),
      pipeline_(pipeline),
      batches_(batches),
      overwrites_(pipeline.config.events.front().attr.write_backward) {
  staged_.reserve(kMaxChunkBytes);
  templates_.reserve(plan.size());
  for (const PlannedEvent& planned : plan) {
    const perf_event_attr& attr = pipeline.config.events[planned.event].attr;
    templates_.push_back({&planned, &batches.account(planned.event, cpu), attr.config,
                          (attr.sample_type & PERF_SAMPLE_PERIOD) != 0});
    for (const std::size_t slot : planned.slots()) {
      SlotTemplates& samples = by_slot_.at(slot);
      samples.at(samples[0] != nullptr ? 1 : 0) = &templates_.back();
    }
  }
}

void StageExpander::move_to_chunk(std::uint64_t sequence) {
  if (std::exchange(sequence_, sequence) != sequence) expanded_bytes_ = 0;
}

bool StageExpander::expand_chunk(format::Bytes chunk, bool may_wait) {
  if (chunk.size() < 8) return true;
  const auto sequence = load<std::uint64_t>(chunk.data());
  if (std::size_t done = 0; sequence == kUnstagedSequence)
    return expand(chunk.subspan(8), done, may_wait);
  if (sequence < sequence_) return true;
  move_to_chunk(sequence);
  if (!expand(chunk.subspan(8), expanded_bytes_, may_wait)) return false;
  move_to_chunk(sequence + 1);
  return true;
}

void StageExpander::copy_stage() {
  staged_.clear();
  const std::uint64_t cursor = load_acquire(stage_.cursor);
  const std::size_t bytes = cursor % kMaxChunkBytes;
  staged_sequence_ = cursor >> kSequenceShift;
  if (staged_sequence_ == sequence_ && bytes == expanded_bytes_) return;
  const auto records = std::as_bytes(std::span(stage_.chunk)).subspan(8, bytes);
  staged_.assign(records.begin(), records.end());
  // If the stage has gone to the ring meanwhile, the copy may be torn, and the drain finds it
  // there.
  std::atomic_thread_fence(std::memory_order_acquire);
  if (load_acquire(stage_.cursor) >> kSequenceShift != staged_sequence_) staged_.clear();
}

bool StageExpander::expand_stage(bool may_wait) {
  if (staged_.empty() || staged_sequence_ < sequence_) return true;
  // The chunk before it is in the ring, but an interrupted writer has not yet published the head.
  if (staged_sequence_ > sequence_ && !overwrites_) return false;
  move_to_chunk(staged_sequence_);
  return expand(staged_, expanded_bytes_, may_wait);
}

bool StageExpander::expand(format::Bytes records, std::size_t& done, bool may_wait) {
  // A record is the difference from those before it, so even the ones that are done are decoded.
  decoder_.start(records);
  bool is_sound = true;
  while (is_sound && !decoder_.at_end() && decoder_.decoded_bytes() < done)
    is_sound = decoder_.next();

  // Past the size limit the run is over, and what is left does not count as lost.
  for (std::int64_t allowed = 0;
       is_sound && !decoder_.at_end() && (allowed = pipeline_.size_limit.left()) > 0;) {
    const std::span<std::byte> room = batches_.room(kMostSampleBytes);
    if (room.empty() && may_wait) return false;
    if (room.empty()) {
      while (!decoder_.at_end() && (is_sound = decoder_.next())) drop(by_slot_[decoder_.slot()]);
      break;
    }
    const std::size_t limit =
        std::min(room.size() - kMostSampleBytes, static_cast<std::size_t>(allowed) - 1);
    std::size_t used = 0;
    while (used <= limit && !decoder_.at_end() && (is_sound = decoder_.next())) {
      for (const Template* sample : by_slot_[decoder_.slot()]) {
        if (sample == nullptr) break;
        used += write_sample(*sample, &room[used]);
        batches_.count(*sample->account, 1);
      }
    }
    batches_.commit(used);
    done = decoder_.decoded_bytes();
  }
  if (!is_sound) pipeline_.ledger.add_malformed_record();
  done = records.size() / 8 * 8;
  return true;
}

std::size_t StageExpander::write_sample(const Template& sample, std::byte* to) const {
  const PlannedEvent& planned = *sample.planned;
  const PayloadLayout& layout = planned.payload;
  const CompactDecoder::Words& words = decoder_.words();
  // A batch that comes back from the writer is no longer in this CPU's cache.
  __builtin_prefetch(to + 1024, 1);
  __builtin_prefetch(to + 1088, 1);

  store(to + 8, sample.account->id);
  store(to + 16, planned.syscall ? words[kUserIpWord] : planned.ip);
  store(to + 24, decoder_.task());
  store(to + 32, decoder_.time());
  store(to + 40, static_cast<std::uint64_t>(cpu_));
  store(to + 48, layout.period_word ? words[*layout.period_word] : 1);
  std::byte* const raw_size = to + (sample.has_period ? 56 : 48);
  std::byte* const payload = raw_size + 4;

  store(payload, sample.tracepoint_id | decoder_.context() << 16 | decoder_.common_pid() << 32);
  const auto* const source = reinterpret_cast<const std::byte*>(words.data());
  for (const PayloadLayout::Copy& copy : layout.copies) {
    store(payload + copy.to, load<std::uint64_t>(source + copy.from) & copy.mask);
  }
  std::memset(payload + layout.fields_end, 0, 16);
  std::size_t payload_bytes = layout.struct_bytes;
  if (layout.string) payload_bytes += write_string(layout, *layout.string, source, payload);
  if (decoder_.slot() >= kFirstEnterSlot) {
    // The record has no number of its own. It is the first field, a long or an int with padding.
    store(payload + 8, (decoder_.slot() - kFirstEnterSlot) % kSyscallSlots);
  }

  payload_bytes = format::round_up(4 + payload_bytes, 8) - 4;
  store(raw_size, static_cast<std::uint32_t>(payload_bytes));
  const auto size = static_cast<std::uint16_t>(payload + payload_bytes - to);
  const std::uint16_t misc = planned.syscall ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL;
  store(to, perf_event_header{PERF_RECORD_SAMPLE, misc, size});
  return size;
}

void StageExpander::drop(const SlotTemplates& samples) {
  for (const Template* sample : samples) {
    if (sample == nullptr) break;
    ++pipeline_.ledger[sample->account->id].lost_in_buffer;
    batches_.add_loss(*sample->account, 1);
  }
}

void StageExpander::count_losses() {
  // The programs add to a slot's counter first, so all that this total covers is found below.
  const std::uint64_t total = load_acquire(stage_.lost_total);
  if (std::exchange(counted_total_, total) == total) return;
  if (!overwrites_) pipeline_.ledger.note_full_ring();
  for (std::size_t slot = 0; slot < kSlots; ++slot) {
    const std::uint64_t lost = load_acquire(stage_.lost[slot]);
    const std::uint64_t rise = lost - std::exchange(counted_[slot], lost);
    for (const Template* sample : by_slot_[slot]) {
      if (sample == nullptr || rise == 0) break;
      pipeline_.ledger[sample->account->id].lost_in_ring += rise;
      batches_.add_loss(*sample->account, rise);
    }
  }
}

void StageExpander::for_each_stamp(format::Bytes chunk, const Visit& visit) const {
  if (chunk.size() >= 8) visit_stamps(chunk.subspan(8), visit);
}

void StageExpander::for_each_staged_stamp(const Visit& visit) const {
  visit_stamps(staged_, visit);
}

void StageExpander::visit_stamps(format::Bytes records, const Visit& visit) const {
  CompactDecoder decoder;
  for (decoder.start(records); !decoder.at_end() && decoder.next();) {
    const std::uint64_t task = decoder.task();
    visit({static_cast<Pid>(task), static_cast<Tid>(task >> 32), decoder.time(), cpu_});
  }
}

}  // namespace collect::bpf
