#include "symbols/archive.h"

#include <collect/error.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "decode/record_decoder.h"
#include "os/files.h"
#include "os/text.h"
#include "symbols/debug_files.h"
#include "symbols/jit_files.h"
#include "symbols/symbol_files.h"
#include "symbols/symbolizer.h"

namespace collect::symbols {
namespace {

namespace fs = std::filesystem;

/// Walks every stack, which makes the symbolizer open each file that has a part in one.
class StackWalker final : public decode::RecordVisitor {
 public:
  explicit StackWalker(Symbolizer& symbolizer) : symbolizer_(symbolizer) {}

  void begin(const format::Metadata& metadata) override { symbolizer_.begin(metadata); }
  void on_sample(const decode::SampleView& view) override {
    symbolizer_.leaf(view);
    symbolizer_.stack(view);
  }

 private:
  Symbolizer& symbolizer_;
};

/// The archive's folder. It starts empty and gets only folders and plain files, so no path leads
/// out of it. Unless `keep` is called, all is removed again, since half an archive would be in the
/// way of the next attempt.
class Folder {
 public:
  Folder(std::string root, Archived& result) : root_(std::move(root)), result_(result) {
    // The folder is private: it may get the kernel's addresses, and files that only this user can
    // read.
    created_ = ::mkdir(root_.c_str(), 0700) == 0;
    if (!created_ && errno != EEXIST) {
      os::throw_errno("cannot create " + os::quote(root_), "give `archive(folder)` another name");
    }
  }

  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    if (kept_) return;
    std::error_code ignored;
    for (const std::string& name : top_names_) fs::remove_all(root_ + "/" + name, ignored);
    if (created_) ::rmdir(root_.c_str());
  }

  void keep() { kept_ = true; }

  /// False if the path cannot be used.
  bool copy(int source, const std::string& path) {
    const os::Fd file = create(path);
    if (!file) return false;
    std::vector<std::byte> chunk(kChunkBytes);
    for (off_t at = 0;;) {
      const ssize_t got = ::pread(source, chunk.data(), chunk.size(), at);
      if (got < 0) os::throw_errno("cannot read the original of " + os::quote(path));
      if (got == 0) break;
      append(file, std::span(chunk).first(static_cast<std::size_t>(got)));
      at += got;
    }
    if (struct stat status{}; ::fstat(source, &status) == 0) {
      ::futimens(file.get(), std::array{status.st_atim, status.st_mtim}.data());
    }
    return true;
  }

  void write(std::string_view text, const std::string& path) {
    if (text.empty()) return;
    if (const os::Fd file = create(path)) append(file, format::bytes_of(text));
  }

  /// A second name is a convenience, which not every file system allows.
  void link(const std::string& existing, const std::string& path) {
    std::error_code ignored;
    if (prepare(path)) fs::create_hard_link(root_ + existing, root_ + path, ignored);
  }

 private:
  static constexpr std::size_t kChunkBytes = 1 << 20;

  [[nodiscard]] bool prepare(const std::string& path) {
    const auto parts = os::split(path, '/');
    if (!path.starts_with('/') || std::count(parts.begin(), parts.end(), "..") != 0) return false;
    const auto top = std::find_if(parts.begin(), parts.end(), [](std::string_view part) {
      return !part.empty() && part != ".";
    });
    if (top == parts.end()) return false;
    top_names_.emplace(*top);
    std::error_code ignored;
    fs::create_directories(fs::path(root_ + path).parent_path(), ignored);
    return true;
  }

  os::Fd create(const std::string& path) {
    if (!prepare(path)) return {};
    os::Fd file = os::Fd::open(root_ + path, O_WRONLY | O_CREAT | O_EXCL, AT_FDCWD, 0600);
    if (file) {
      ++result_.files;
    } else if (errno != EEXIST && errno != ENOTDIR && errno != ENAMETOOLONG) {
      os::throw_errno("cannot write " + os::quote(root_ + path));
    }
    return file;
  }

  void append(const os::Fd& file, format::Bytes bytes) {
    // A write beyond the limit would raise SIGXFSZ, and leave no chance to clean up.
    rlimit limit{};
    ::getrlimit(RLIMIT_FSIZE, &limit);
    if (static_cast<rlim_t>(::lseek(file.get(), 0, SEEK_CUR)) + bytes.size() > limit.rlim_cur) {
      errno = EFBIG;
      os::throw_errno("cannot write to " + os::quote(root_), "raise `ulimit -f`");
    }
    errno = os::write_all(file.get(), bytes);
    if (errno != 0) os::throw_errno("cannot write to " + os::quote(root_));
    result_.bytes += bytes.size();
  }

  std::string root_;
  Archived& result_;
  bool created_ = false;
  bool kept_ = false;
  /// What has been made directly in the folder.
  std::set<std::string> top_names_;
};

void refuse_used_folder(const std::string& folder) {
  std::error_code error;
  if (!fs::exists(fs::symlink_status(folder, error))) return;
  if (fs::is_directory(folder, error) && fs::is_empty(folder, error)) return;
  throw UsageError(os::quote(folder) + " is in the way",
                   "give `archive(folder)` a new or empty folder");
}

/// Returns whether the binary itself could be kept.
bool add_binary(Folder& folder, const SymbolFiles::Found& found) {
  const Binary::Files& files = found.binary.files();
  for (const auto* debug : {&files.debug, &files.shared_debug}) {
    if (!*debug) continue;
    const std::string id = debug_file_id(**debug);
    const std::string_view link = files.code.section_bytes(".gnu_debuglink");
    const std::string by_link = found.path.substr(0, found.path.rfind('/')) + "/.debug/" +
                                std::string(link.substr(0, link.find('\0')));
    folder.copy((*debug)->fd(), id.empty() ? by_link : path_by_build_id(id) + ".debug");
  }
  const std::string split = SymbolFiles::split_dwarf_folder(found.path, found.build_id);
  for_each_split_file(files, found.binary.search(),
                      [&](const std::string& name, int fd) { folder.copy(fd, split + name); });
  if (found.build_id.empty()) return folder.copy(files.code.fd(), found.path);
  // One path can have held several builds. The link at the path is for other readers, such as perf.
  const std::string by_id = path_by_build_id(found.build_id);
  if (!folder.copy(files.code.fd(), by_id)) return false;
  folder.link(by_id, found.path);
  return true;
}

}  // namespace

Archived archive(perfdata::Recording& recording, SymbolOptions options, const std::string& folder) {
  refuse_used_folder(folder);
  options.inlines = options.demangle = false;
  Symbolizer symbolizer(std::move(options));
  StackWalker walker(symbolizer);
  decode::RecordDecoder decoder(walker);
  recording.replay(decoder);

  Archived result{.warnings = symbolizer.warnings()};
  Folder out(folder, result);
  const SymbolFiles& files = symbolizer.files();
  files.kernel().for_each_file(
      [&](const std::string& path, std::string_view text) { out.write(text, path); });
  for (const auto& [pid, map] : files.jit_maps()) {
    if (map.fd() >= 0) out.copy(map.fd(), jit_map_path(pid));
  }
  for (const auto& [pid, dump] : files.jit_dumps()) out.copy(dump.fd(), kept_jit_dump_path(pid));
  for (const SymbolFiles::Found& found : files.binaries()) {
    // Without a build id, nothing would tell two files of one path apart.
    const auto same_path = [&](const auto& other) { return other.path == found.path; };
    const bool ambiguous =
        found.build_id.empty() &&
        std::count_if(files.binaries().begin(), files.binaries().end(), same_path) > 1;
    if (ambiguous || !add_binary(out, found)) {
      result.warnings.push_back("left out " + os::quote(found.path) +
                                ", which has neither a build id nor a plain path of its own");
    }
  }
  out.keep();
  return result;
}

}  // namespace collect::symbols
