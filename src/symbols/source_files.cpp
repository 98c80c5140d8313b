#include "symbols/source_files.h"

#include <sys/stat.h>

#include "os/files.h"
#include "os/text.h"
#include "os/units.h"

namespace collect::symbols {
namespace {

std::optional<SourceFiles::File> read_source_file(const std::string& path) {
  // The path comes from outside, and may name a device, a FIFO, or a file of /proc that never ends.
  constexpr off_t kLargest = 256 * kMiB;
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
      status.st_size > kLargest) {
    return std::nullopt;
  }
  const std::optional<std::string> text = os::read_file(path);
  if (!text) return std::nullopt;
  SourceFiles::File file{path, status.st_mtime};
  for (const std::string_view line : os::split(*text, '\n')) {
    file.lines.emplace_back(line.substr(0, line.find_last_not_of(" \t\r") + 1));
  }
  return file;
}

}  // namespace

const SourceFiles::File* SourceFiles::find(std::string_view path) {
  const auto [known, is_new] = files_.try_emplace(std::string(path));
  std::optional<File>& file = known->second;
  if (is_new && !path.empty()) {
    const std::string whole = "/" + known->first;
    for (const std::string& folder : folders_) {
      for (std::size_t at = 0; !file && at != std::string::npos; at = whole.find('/', at + 1)) {
        file = read_source_file(folder + whole.substr(at + (whole[at + 1] == '/' ? 1 : 0)));
      }
    }
    if (!file) file = read_source_file(known->first);
  }
  return file ? &*file : nullptr;
}

std::string_view SourceFiles::text_of(SourceLine line) {
  const File* file = find(line.file);
  if (file == nullptr || line.line == 0 || line.line > file->lines.size()) return {};
  return file->lines[line.line - 1];
}

}  // namespace collect::symbols
