#include "ui/recording_header.h"

#include <collect/error.h>

#include "export/text/header_text.h"

namespace collect::tool {

void HeaderFlags::add_to(Flags& flags) {
  flags.flag("--header", "First describe the machine, the command and the events", header);
  flags.flag("--header-only", "Print only that header", only);
  flags.flag("-I,--show-info", "Print the header, with the machine's topology if it was recorded",
             [this] { header = extended = true; });
}

std::string header_text(const format::Metadata& metadata, const Input& input,
                        const HeaderFlags& flags) {
  if (!input.more_paths.empty())
    throw UsageError("each file has a header of its own", "name one, or use `collect info`");
  return text::header_text(metadata, flags.extended);
}

std::string header_text(const Input& input, const HeaderFlags& flags) {
  return header_text(input.open().describe(), input, flags);
}

}  // namespace collect::tool
