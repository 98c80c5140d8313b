#include "format/compression.h"

#include <zstd.h>

#include <algorithm>
#include <new>

#include "format/record.h"

namespace collect::format {

Compressor::Compressor(int level) : level_(level), context_(::ZSTD_createCCtx(), ::ZSTD_freeCCtx) {
  if (!context_) throw std::bad_alloc();
}

std::size_t Compressor::pack(Bytes records, std::span<std::byte> out) {
  const std::size_t room = std::min(records.size(), kMaxRecordBytes) - kHeaderBytes;
  const std::size_t frame = ::ZSTD_compressCCtx(context_.get(), out.data() + kHeaderBytes, room,
                                                records.data(), records.size(), level_);
  if (::ZSTD_isError(frame)) {
    std::memcpy(out.data(), records.data(), records.size());
    return records.size();
  }
  const auto size = static_cast<std::uint16_t>(kHeaderBytes + frame);
  store(out.data(), perf_event_header{kCompressed, 0, size});
  return size;
}

}  // namespace collect::format
