// Any bytes must be read and printed, or refused with an Error; nothing else may happen.

#include <collect/error.h>
#include <sys/mman.h>

#include "decode/record_decoder.h"
#include "export/text/printer.h"
#include "os/files.h"
#include "perfdata/recording.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, std::size_t size) {
  using namespace collect;
  static const os::Fd nowhere = os::Fd::open("/dev/null", O_WRONLY);
  const os::Fd file(::memfd_create("input", MFD_CLOEXEC));
  os::write_all(file.get(), {data, size});
  try {
    perfdata::Recording recording(os::path_of(file.get()), true);
    if (size % 16 == 0) {
      decode::RecordVisitor nothing;
      decode::RecordDecoder decoder(nothing);
      recording.replay(decoder);
      return 0;
    }
    // Tracepoint formats are libtraceevent's to parse.
    text::Style style;
    style.choose_fields("-trace");
    // Reading this machine's kernel symbols would take a thousand times as long as all the rest.
    style.symbols.kallsyms = "/dev/null";
    text::Printer printer(nowhere.get(), style);
    decode::RecordDecoder decoder(printer);
    recording.replay(decoder, 2 * stream::BlockPool::kBlockBytes);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
