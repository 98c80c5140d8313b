#pragma once

#include <functional>

#include "format/record.h"

namespace collect::capture {

/// Makes ordinary samples of the compact records that BPF programs write on one CPU. The programs
/// gather records in a stage, a buffer that the reader can also see, and put each full stage into
/// the CPU's ring as one chunk. src/bpf implements this; only that CPU's reader calls it.
class Expander {
 public:
  Expander() = default;
  Expander(const Expander&) = delete;
  Expander& operator=(const Expander&) = delete;
  virtual ~Expander() = default;

  /// When no batch is free, it drops and counts samples; but if `may_wait` it returns false
  /// instead, and the next call with the same chunk goes on where this one stopped.
  virtual bool expand_chunk(format::Bytes chunk, bool may_wait) = 0;

  /// Staged records are older than what the ring gets next, so no drain is complete without them.
  /// Call `copy_stage` before reading the ring's head, and `expand_stage` after draining up to that
  /// head. Each record is then in the copy, in the drained part, or newer than the drain.
  virtual void copy_stage() = 0;
  /// False if records are left for another try.
  virtual bool expand_stage(bool may_wait) = 0;

  /// Counts the records that the programs could not put anywhere since the last call.
  virtual void count_losses() = 0;

  using Visit = std::function<void(const format::Stamp&)>;
  /// For a flight recorder: the thread and time of each record of a chunk, or of the stage's copy.
  virtual void for_each_stamp(format::Bytes chunk, const Visit& visit) const = 0;
  virtual void for_each_staged_stamp(const Visit& visit) const = 0;
};

}  // namespace collect::capture
