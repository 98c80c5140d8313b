#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "format/bytes.h"
#include "os/fd.h"
#include "symbols/unwinder.h"

namespace collect::symbols {

/// A runtime's jit-PID.dump: a log of when it put which function where. The log is replayed in step
/// with the samples, so an address has the name that it had at each sample's time.
class JitDump {
 public:
  /// One function at one address.
  struct Code {
    /// Counts up from 0.
    std::uint32_t id = 0;
    std::uint64_t time = 0;
    std::uint64_t start = 0;
    std::uint64_t size = 0;
    std::string name;
    /// Its .eh_frame, if the runtime gave one.
    std::string frames;
    std::optional<std::uint64_t> moved_from{};
  };

  explicit JitDump(os::Fd file);

  /// Reads the records that have been added to the file.
  void read_more();
  /// `time` is on CLOCK_MONOTONIC, and must not fall from call to call. Without one, the newest
  /// code at the address is found. The result lives as long as this object.
  const Code* find(std::uint64_t address, std::optional<std::uint64_t> time);
  /// Null if the code has no table for the address. The rule lives as long as this object.
  const UnwindRule* rule_at(const Code& code, std::uint64_t address);

  [[nodiscard]] int fd() const { return file_.get(); }
  [[nodiscard]] bool is_damaged() const { return damaged_; }
  /// False if the runtime has stamped its records with the processor's counter.
  [[nodiscard]] bool has_monotonic_times() const { return monotonic_; }
  /// Whether an address has had two names so far.
  [[nodiscard]] bool reuses_addresses() const { return reuses_addresses_; }

 private:
  bool read_header();
  /// Up to `size` bytes of the file, which are valid until the next call.
  format::Bytes read(std::uint64_t offset, std::size_t size);
  void take(std::uint32_t kind, std::uint64_t time, format::Bytes body);
  void place(const Code& code, bool vacate);

  os::Fd file_;
  format::Buffer window_;
  std::uint64_t window_start_ = 0;
  /// Of the next record; 0 until the header has been read.
  std::uint64_t offset_ = 0;
  unsigned machine_ = 0;
  bool monotonic_ = true;
  bool damaged_ = false;
  bool reuses_addresses_ = false;
  /// It comes in a record of its own, before its function's.
  std::string next_frames_;
  std::deque<Code> log_;
  /// The latest place of each function, by the runtime's own number for it.
  std::map<std::uint64_t, const Code*> by_index_;
  /// By time, the entries that the replay has not reached.
  std::multimap<std::uint64_t, const Code*> pending_;
  std::map<std::uint64_t, const Code*> by_address_;
  std::set<UnwindRule> rules_;
};

}  // namespace collect::symbols
