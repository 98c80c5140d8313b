#include "format/bytes.h"

namespace collect::format {

Encoder& Encoder::bytes(Bytes data) {
  out_.insert(out_.end(), data.begin(), data.end());
  return *this;
}

Encoder& Encoder::zeros(std::size_t count) {
  out_.resize(out_.size() + count);
  return *this;
}

Encoder& Encoder::text(std::string_view text, std::size_t unit) {
  return bytes(bytes_of(text)).zeros(round_up(text.size() + 1, unit) - text.size());
}

}  // namespace collect::format
