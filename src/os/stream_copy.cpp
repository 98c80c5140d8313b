#include "os/stream_copy.h"

#include <algorithm>
#include <cstdint>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace collect::os {

void copy_past_cache(std::span<const std::byte> from, std::byte* to) {
#ifdef __SSE2__
  constexpr std::size_t kLine = 64;
  const std::size_t head = std::min(from.size(), -reinterpret_cast<std::uintptr_t>(to) % kLine);
  to = std::copy_n(from.begin(), head, to);
  for (from = from.subspan(head); from.size() >= kLine; from = from.subspan(kLine), to += kLine) {
    const auto* source = reinterpret_cast<const __m128i*>(from.data());
    auto* line = reinterpret_cast<__m128i*>(to);
    _mm_stream_si128(line, _mm_loadu_si128(source));
    _mm_stream_si128(line + 1, _mm_loadu_si128(source + 1));
    _mm_stream_si128(line + 2, _mm_loadu_si128(source + 2));
    _mm_stream_si128(line + 3, _mm_loadu_si128(source + 3));
  }
  // Such stores are not ordered with the system call that starts the write.
  _mm_sfence();
#endif
  std::copy(from.begin(), from.end(), to);
}

}  // namespace collect::os
