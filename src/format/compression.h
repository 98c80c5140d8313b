#pragma once

#include <memory>

#include "format/bytes.h"

struct ZSTD_CCtx_s;

namespace collect::format {

/// Turns whole records into one COMPRESSED record that holds one whole zstd frame. Only that form
/// lets the output of several threads share a file.
class Compressor {
 public:
  static constexpr std::size_t kMaxInputBytes = 65536;
  static constexpr int kMaxLevel = 22;

  explicit Compressor(int level);

  /// `out` needs room for `records`, which are copied there as they are if they do not shrink.
  /// Returns the bytes used.
  std::size_t pack(Bytes records, std::span<std::byte> out);

 private:
  int level_;
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> context_;
};

}  // namespace collect::format
