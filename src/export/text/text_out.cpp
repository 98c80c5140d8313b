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

void TextOut::flush() {
  pollfd reader{fd_, 0, 0};
  if (used_ == 0 && os::poll({&reader, 1}, {})) throw os::OutputClosed();
  errno = os::write_all(fd_, std::as_bytes(std::span(buffer_).first(std::exchange(used_, 0))));
  if (errno == EPIPE) throw os::OutputClosed();
  if (errno != 0) os::throw_errno("cannot write the output");
}

}  // namespace collect::text
