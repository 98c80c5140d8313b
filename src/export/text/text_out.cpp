#include "export/text/text_out.h"

#include <algorithm>

#include "os/files.h"
#include "os/output_closed.h"
#include "os/poll_set.h"
#include "os/text.h"

namespace collect::text {

TextOut& TextOut::outside(std::string_view text, int width) {
  const bool plain =
      std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; });
  return plain ? padded(text, width) : padded(os::printable(text), width);
}

TextOut& TextOut::outside_until_nul(std::string_view text) {
  // The usual text is a short, plain name, which is checked and copied in one pass.
  char* const start = reserve(text.size());
  std::size_t plain = 0;
  for (; plain < text.size() && text[plain] >= ' ' && text[plain] <= '~'; ++plain) {
    start[plain] = text[plain];
  }
  used_ -= text.size() - plain;
  if (plain == text.size() || text[plain] == '\0') return *this;
  return outside(text.substr(plain, text.find('\0') - plain));
}

void TextOut::grow() {
  room_ = 2 * used_;
  buffer_.resize(room_ + kSpareBytes);
}

void TextOut::truncate() const {
  if (::ftruncate(fd_, 0) != 0 && errno != EINVAL) os::throw_errno("cannot write the output");
}

void TextOut::flush() {
  pollfd reader{fd_, 0, 0};
  if (used_ == 0 && os::poll({&reader, 1}, {})) throw os::OutputClosed();
  errno = os::write_all(fd_, std::as_bytes(std::span(buffer_).first(std::exchange(used_, 0))));
  if (errno == EPIPE) throw os::OutputClosed();
  if (errno != 0) os::throw_errno("cannot write the output");
}

}  // namespace collect::text
