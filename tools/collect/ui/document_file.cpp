#include "ui/document_file.h"

#include <collect/error.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include "format/bytes.h"
#include "os/fd.h"
#include "os/files.h"
#include "os/output_closed.h"
#include "os/text.h"

namespace collect::tool {

bool is_a_recording(const std::string& path, const std::string& input) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (fs::is_other(path, ignored)) return false;
  const fs::path source = input == "-" ? "/dev/stdin" : input;
  const fs::path target = fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  // The parts of a `perf record --threads` directory are data.0, data.1 and so on, without magic.
  if (target.stem() == "data" && fs::equivalent(source, target.parent_path(), ignored)) return true;
  if (fs::equivalent(source, target, ignored)) return true;

  std::array<char, 7> magic{};
  const os::Fd fd = os::Fd::open(path, O_RDONLY);
  return fd && ::read(fd.get(), magic.data(), magic.size()) > 0 &&
         std::string_view(magic.data(), magic.size()) == "PERFILE";
}

DocumentFile::DocumentFile(const std::string& path, const std::vector<std::string>& inputs,
                           const Option& option)
    : other_place_("give " + option.flag + " another place") {
  const std::string other_name = "give " + option.flag + " another name, such as " + option.example;
  if (path.empty()) throw UsageError(option.flag + " needs a file's name", other_name);
  if (path == "-") return;
  for (const std::string& input : inputs) {
    if (!is_a_recording(path, input)) continue;
    throw UsageError("writing " + os::quote(path) + " would destroy a recording", other_name);
  }
  file_.emplace(path, perfdata::Destination::Document{.fix = other_place_});
}

void DocumentFile::append(std::string_view piece) {
  size_ += piece.size();
  if (file_) return file_->write(format::bytes_of(piece));
  errno = os::write_all(STDOUT_FILENO, format::bytes_of(piece));
  if (errno == EPIPE) throw os::OutputClosed();
  if (errno != 0) os::throw_errno("cannot write to standard output", other_place_);
}

void DocumentFile::publish() {
  if (file_) file_->publish();
}

}  // namespace collect::tool
