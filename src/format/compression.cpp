#include "format/compression.h"

#include <zstd.h>

#include <algorithm>
#include <new>
#include <utility>

#include "format/record.h"

namespace collect::format {

Compressor::Compressor(int level) : level_(level), context_(::ZSTD_createCCtx(), ::ZSTD_freeCCtx) {
  if (!context_) throw std::bad_alloc();
}

void Compressor::add(Bytes records) {
  std::copy(records.begin(), records.end(), room().begin());
  commit(records.size());
}

std::size_t Compressor::seal(std::span<std::byte> out) {
  if (pending_bytes_ == 0) return 0;
  const Bytes records = Bytes(input_).first(std::exchange(pending_bytes_, 0));
  // zstd gives up if the frame would be no smaller than the records, or too large for a record.
  const std::size_t most = std::min(records.size(), kMaxRecordBytes) - kHeaderBytes;
  const std::size_t frame = ::ZSTD_compressCCtx(context_.get(), out.data() + kHeaderBytes, most,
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
