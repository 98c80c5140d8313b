#pragma once

#include <array>
#include <optional>
#include <unordered_map>

#include "capture/pipeline.h"
#include "format/compression.h"

namespace collect::capture {

/// One reader's running counts for one stable id.
struct Account {
  std::uint64_t id = 0;
  Cpu cpu = Cpu::any;
  /// Its records in the open batch of each kind.
  std::array<std::uint64_t, 2> packed{};
  /// What no LOST_SAMPLES record has put in the file yet.
  std::uint64_t unreported_loss = 0;
  std::uint64_t unreported_missed_periods = 0;
};

/// Fills one reader's batches, compresses them if asked to, and sends them to the writer. It runs
/// on the reader's thread, so that compression scales with the number of CPUs.
class BatchBuilder {
 public:
  static constexpr std::size_t kChunkBytes = format::Compressor::kMaxInputBytes;

  BatchBuilder(Pipeline& pipeline, std::size_t reader, int compression_level);

  /// The reference stays valid.
  Account& account(std::size_t event, Cpu cpu);

  /// While this is set, the calls below wait for a free batch instead of failing.
  void set_block_when_full(bool block) { block_when_full_ = block; }

  /// Where samples may be put: from `at_least` to `kChunkBytes`, or nothing if no batch is free.
  std::span<std::byte> room(std::size_t at_least);
  /// Counts records, at least one, that are in the room and will be committed.
  void count(Account& account, std::uint64_t records) {
    count(account, records, Batch::Kind::samples);
  }
  /// Keeps the first `bytes` of the room.
  void commit(std::size_t bytes);

  /// False if even the batches that the pool reserves for process records are used up.
  bool add_process_record(format::Bytes record, Account& account);

  void add_loss(Account& account, std::uint64_t samples);
  void add_missed_periods(Account& account, std::uint64_t periods);
  /// Writes LOST_SAMPLES records for what those two calls have added, as far as there is room.
  void report_losses();

  /// Sends the open batches.
  void flush();
  /// The bytes sent since the last call.
  std::size_t take_sent_bytes() { return std::exchange(sent_bytes_, 0); }

 private:
  struct Open {
    Batch* batch = nullptr;
    std::vector<Account*> accounts;
    SampleTimeRange sample_times{};
  };

  void count(Account& account, std::uint64_t records, Batch::Kind kind) {
    const auto index = static_cast<std::size_t>(kind);
    if (account.packed[index] == 0) open_[index].accounts.push_back(&account);
    account.packed[index] += records;
  }

  /// The open batch of this kind, replaced by a fresh one if it has less room than `bytes`.
  Batch* batch_with_room(Batch::Kind kind, std::size_t bytes);
  void spend(std::size_t bytes) {
    if (!pipeline_.config.ordered) pipeline_.size_limit.spend(bytes);
  }
  void seal_frame();
  void send(Batch::Kind kind);
  void add_unreported(Account& account, std::uint64_t Account::*counter, std::uint64_t count);
  /// Puts `count` in a LOST_SAMPLES record and sets it to 0. False if there is no room.
  bool report(const Account& account, std::uint64_t& count, std::uint16_t misc);

  Pipeline& pipeline_;
  std::size_t reader_;
  std::unordered_map<std::uint64_t, Account> accounts_;
  std::vector<Account*> with_unreported_loss_;
  std::array<Open, 2> open_;
  std::optional<format::Compressor> compressor_;
  bool block_when_full_ = false;
  std::size_t sent_bytes_ = 0;
};

}  // namespace collect::capture
