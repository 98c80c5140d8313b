#include "ui/page_file.h"

#include <collect/error.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include "format/bytes.h"
#include "os/fd.h"
#include "os/files.h"
#include "os/text.h"

namespace collect::tool {
namespace {

constexpr const char* kOtherPageName = "give --html another name, such as report.html";
constexpr const char* kOtherPagePlace = "give --html another place";

/// Whether `path` is the input, a part of it, or any other recording.
bool would_destroy_recording(const std::string& path, const std::string& input) {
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

}  // namespace

PageFile::PageFile(const std::string& path, const std::vector<std::string>& inputs) {
  if (path.empty()) throw UsageError("--html needs a file's name", kOtherPageName);
  if (path == "-") return;
  for (const std::string& input : inputs) {
    if (!would_destroy_recording(path, input)) continue;
    throw UsageError("writing " + os::quote(path) + " would destroy a recording", kOtherPageName);
  }
  file_.emplace(path, perfdata::Destination::Document{.fix = kOtherPagePlace});
}

void PageFile::write(std::string_view page) {
  if (file_) {
    file_->write(format::bytes_of(page));
    file_->publish();
    return;
  }
  errno = os::write_all(STDOUT_FILENO, format::bytes_of(page));
  if (errno != 0) os::throw_errno("cannot write the page to standard output", kOtherPagePlace);
}

}  // namespace collect::tool
