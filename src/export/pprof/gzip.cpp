#include "export/pprof/gzip.h"

#include <collect/error.h>

#include <climits>
#include <memory>

#define ZLIB_CONST
#include <zlib.h>

namespace collect::pprof {

std::string gzip(std::string_view bytes) {
  // That is also the most that protobuf's readers take.
  if (bytes.size() > INT_MAX) {
    throw Error(ErrorKind::resources, "the profile would be larger than pprof can read",
                "export less of the recording");
  }
  constexpr int kWithGzipHeader = 16;
  constexpr int kUsualMemoryLevel = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + kWithGzipHeader,
                   kUsualMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, ::deflateEnd);
  std::string packed(::deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  // With room for the bound, one call does it all.
  ::deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  return packed;
}

}  // namespace collect::pprof
