#pragma once

#include <memory>

#include "format/bytes.h"

struct ZSTD_CCtx_s;

namespace collect::format {

/// Gathers whole records, and turns them into one COMPRESSED record that holds one whole zstd
/// frame. perf keeps a single zstd stream for a file, so only this form lets several threads share
/// one. Each thread that compresses has a compressor of its own.
class Compressor {
 public:
  static constexpr std::size_t kMaxInputBytes = 65536;
  static constexpr int kMaxLevel = 22;

  explicit Compressor(int level);

  /// What is left of the frame. Put whole records at its start, then `commit` their size.
  std::span<std::byte> room() { return std::span(input_).subspan(pending_bytes_); }
  void commit(std::size_t bytes) { pending_bytes_ += bytes; }
  /// Copies records, which must fit, into the room.
  void add(Bytes records);
  [[nodiscard]] std::size_t pending_bytes() const { return pending_bytes_; }

  /// Ends the frame, and returns how many bytes of `out` it took: none if there were no records.
  /// `out` needs room for `pending_bytes()`, since records that do not shrink are copied as they
  /// are.
  std::size_t seal(std::span<std::byte> out);

 private:
  int level_;
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> context_;
  Buffer input_ = Buffer(kMaxInputBytes);
  std::size_t pending_bytes_ = 0;
};

}  // namespace collect::format
