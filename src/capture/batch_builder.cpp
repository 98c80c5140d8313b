#include "capture/batch_builder.h"

#include <algorithm>

namespace collect::capture {

using Kind = Batch::Kind;

BatchBuilder::BatchBuilder(Pipeline& pipeline, std::size_t reader, int compression_level)
    : pipeline_(pipeline), reader_(reader) {
  if (compression_level == 0 || pipeline.config.ordered) return;
  compressor_.emplace(compression_level);
}

Account& BatchBuilder::account(std::size_t event, Cpu cpu) {
  const std::uint64_t id = pipeline_.ledger.ids().id(event, cpu);
  return accounts_.try_emplace(id, Account{id, cpu}).first->second;
}

std::span<std::byte> BatchBuilder::room(std::size_t at_least) {
  if (!compressor_) {
    const Batch* batch = batch_with_room(Kind::samples, at_least);
    if (batch == nullptr) return {};
    return batch->room().first(std::min(batch->room().size(), kChunkBytes));
  }
  if (compressor_->room().size() < at_least) seal_frame();
  // The open batch must have room for a whole frame's records, in case they do not shrink.
  if (compressor_->pending_bytes() == 0 && batch_with_room(Kind::samples, kChunkBytes) == nullptr)
    return {};
  return compressor_->room();
}

void BatchBuilder::commit(std::size_t bytes) {
  if (pipeline_.config.notes_sample_times) {
    const auto records = compressor_ ? compressor_->room() : open_[0].batch->room();
    open_[0].sample_times.add(records.first(bytes));
  }
  if (compressor_) {
    compressor_->commit(bytes);
  } else {
    open_[0].batch->used += bytes;
    spend(bytes);
  }
}

bool BatchBuilder::add_process_record(format::Bytes record, Account& account) {
  Batch* batch = batch_with_room(Kind::process_records, record.size());
  if (batch == nullptr) return false;
  std::copy(record.begin(), record.end(), batch->room().begin());
  batch->used += record.size();
  spend(record.size());
  count(account, 1, Kind::process_records);
  return true;
}

void BatchBuilder::add_loss(Account& account, std::uint64_t samples) {
  add_unreported(account, &Account::unreported_loss, samples);
}

void BatchBuilder::add_missed_periods(Account& account, std::uint64_t periods) {
  add_unreported(account, &Account::unreported_missed_periods, periods);
}

void BatchBuilder::add_unreported(Account& account, std::uint64_t Account::*counter,
                                  std::uint64_t count) {
  if (count != 0 && account.unreported_loss == 0 && account.unreported_missed_periods == 0) {
    with_unreported_loss_.push_back(&account);
  }
  account.*counter += count;
}

void BatchBuilder::report_losses() {
  for (; !with_unreported_loss_.empty(); with_unreported_loss_.pop_back()) {
    Account& account = *with_unreported_loss_.back();
    if (!report(account, account.unreported_loss, 0) ||
        !report(account, account.unreported_missed_periods, format::kMiscMissedPeriods)) {
      return;
    }
  }
}

bool BatchBuilder::report(const Account& account, std::uint64_t& count, std::uint16_t misc) {
  if (count == 0) return true;
  const std::size_t size = format::kHeaderBytes + 8 + pipeline_.config.layout.trailer_bytes();
  seal_frame();
  Batch* batch = batch_with_room(Kind::samples, size);
  if (batch == nullptr) return false;
  std::byte* record = batch->room().data();
  format::store(
      record, perf_event_header{PERF_RECORD_LOST_SAMPLES, misc, static_cast<std::uint16_t>(size)});
  format::store(record + 8, std::exchange(count, 0));
  // Time 0, as perf writes it: a real time could be older than the FINISHED_ROUNDs allow.
  pipeline_.config.layout.store_trailer(record + 16, {.cpu = account.cpu, .id = account.id});
  batch->used += size;
  return true;
}

void BatchBuilder::flush() {
  seal_frame();
  // First, so that a file that is cut short has the maps of its last samples.
  send(Kind::process_records);
  send(Kind::samples);
}

Batch* BatchBuilder::batch_with_room(Kind kind, std::size_t bytes) {
  Batch*& batch = open_[static_cast<std::size_t>(kind)].batch;
  if (batch != nullptr && batch->room().size() < bytes) send(kind);
  while (batch == nullptr) {
    batch = pipeline_.queues.acquire(kind);
    if (batch != nullptr || !block_when_full_) break;
    pipeline_.writer_wakeup.signal();
    pipeline_.queues.await_spare(kind);
  }
  return batch;
}

void BatchBuilder::seal_frame() {
  if (!compressor_ || compressor_->pending_bytes() == 0) return;
  Batch& batch = *open_[0].batch;
  const std::size_t bytes = compressor_->seal(batch.room());
  batch.used += bytes;
  pipeline_.ledger.note_activity();
  spend(bytes);
}

void BatchBuilder::send(Kind kind) {
  const auto index = static_cast<std::size_t>(kind);
  Open& open = open_[index];
  if (open.batch == nullptr || open.batch->used == 0) return;
  for (Account* account : open.accounts) {
    open.batch->counts.push_back({account->id, std::exchange(account->packed[index], 0)});
  }
  open.accounts.clear();
  open.batch->sample_times = std::exchange(open.sample_times, {});
  sent_bytes_ += open.batch->used;
  pipeline_.ledger.note_activity();
  pipeline_.queues.send({std::exchange(open.batch, nullptr), reader_});
}

}  // namespace collect::capture
