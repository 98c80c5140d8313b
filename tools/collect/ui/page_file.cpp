#include "ui/page_file.h"

#include <collect/error.h>
#include <sys/stat.h>

#include <array>

#include "format/bytes.h"
#include "os/fd.h"
#include "os/files.h"
#include "os/text.h"

namespace collect::tool {
namespace {

constexpr std::string_view kOtherPlace = "give --html another name, such as report.html";

bool holds_recording(const std::string& path) {
  std::array<char, 7> magic{};
  const os::Fd fd = os::Fd::open(path, O_RDONLY);
  return fd && ::read(fd.get(), magic.data(), magic.size()) > 0 &&
         std::string_view(magic.data(), magic.size()) == "PERFILE";
}

/// That of the file that is replaced, or else what a new file would get.
mode_t mode_for(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) == 0) return status.st_mode & 0777;
  const mode_t mask = ::umask(0077);
  ::umask(mask);
  return 0666 & ~mask;
}

}  // namespace

PageFile::PageFile(std::string path, const std::string& input) : path_(std::move(path)) {
  namespace fs = std::filesystem;
  if (path_.empty()) throw UsageError("--html needs a file's name", std::string(kOtherPlace));
  if (path_ == "-") return;
  std::error_code ignored;
  const fs::file_status status = fs::status(path_, ignored);
  errno = EISDIR;
  if (fs::is_directory(status)) fail();
  if (fs::is_other(status)) return;

  std::error_code error;
  file_ = fs::weakly_canonical(fs::absolute(path_, ignored), error);
  errno = error.value();
  if (error) fail();
  const fs::path source = input == "-" ? "/dev/stdin" : input;
  const bool is_part =
      fs::equivalent(source, file_.parent_path(), ignored) && file_.stem() == "data";
  if (is_part || fs::equivalent(source, file_, ignored) || holds_recording(file_)) {
    throw UsageError("writing " + os::quote(path_) + " would destroy a recording",
                     std::string(kOtherPlace));
  }
  if (::access(file_.parent_path().c_str(), W_OK) != 0) fail();
}

void PageFile::write(std::string_view page) const {
  if (file_.empty()) {
    const os::Fd opened = path_ == "-" ? os::Fd() : os::Fd::open(path_, O_WRONLY);
    if (path_ != "-" && !opened) fail();
    errno = os::write_all(opened ? opened.get() : STDOUT_FILENO, format::bytes_of(page));
    if (errno != 0) fail();
    return;
  }
  std::string temporary = file_.parent_path() / ".collect-XXXXXX";
  const os::Fd fd(::mkostemp(temporary.data(), O_CLOEXEC));
  if (!fd) fail();
  ::fchmod(fd.get(), mode_for(file_));
  int error = os::write_all(fd.get(), format::bytes_of(page));
  if (error == 0 && ::rename(temporary.c_str(), file_.c_str()) != 0) error = errno;
  if (error == 0) return;
  ::unlink(temporary.c_str());
  errno = error;
  fail();
}

void PageFile::fail() const {
  os::throw_errno("cannot write " + os::quote(path_), "give --html another place");
}

}  // namespace collect::tool
