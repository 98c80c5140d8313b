#pragma once

#include <optional>
#include <string>

#include "format/bytes.h"
#include "os/fd.h"
#include "perfdata/file_name.h"

namespace collect::perfdata {

/// The file, pipe or device that one recording or document is written to. Any one thread may use
/// it.
///
/// A file has no name until `publish`, so a failure before then changes nothing and leaves nothing,
/// and no reader finds a recording without its header. Afterwards the file is known by its
/// descriptor, since anyone may move or remove the name. It holds a lock on the file, by which
/// other collectors know not to displace it. Symbolic links are followed, and never replaced.
class Destination {
 public:
  /// A file other than a recording, such as a page. It replaces an earlier file in one step.
  struct Document {
    /// What an error advises.
    std::string fix;
    /// Of a new file, less the umask. A file that is replaced passes on its own mode.
    mode_t mode = 0666;
  };

  /// A recording. An empty file that is already there is written into, and so keeps its owner.
  explicit Destination(const std::string& path);
  Destination(const std::string& path, Document document);
  /// A further recording of a run, for a name that has been checked before.
  explicit Destination(const FileName& name);
  /// A stream to a copy of `fd`.
  explicit Destination(int fd);
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  ~Destination();

  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] bool is_stream() const { return state_ == State::stream; }
  /// The name that it was given last, or is to get.
  [[nodiscard]] const FileName& name() const { return name_; }
  [[nodiscard]] std::string path() const { return name_.path(); }

  /// Appends, or throws. A write past RLIMIT_FSIZE is not tried, so no SIGXFSZ is raised.
  void write(format::Bytes bytes);

  /// Gives the file its name. An earlier recording of that name gets ".old" added. Throws if that
  /// recording is still being written.
  void publish();
  /// The same, but it returns false where `publish` would refuse to displace a live recording.
  [[nodiscard]] bool try_publish();
  /// Gives the file another name instead, which must be free. Returns false, and does nothing, if
  /// the file has been moved or removed since it was published.
  [[nodiscard]] bool publish_as(FileName name);

  [[nodiscard]] struct stat status() const;
  /// Someone has removed the file's last name, so its contents go when it is closed.
  [[nodiscard]] bool is_removed() const;
  /// Where a published file is now, if that can be found out.
  [[nodiscard]] std::optional<FileName> locate() const;

  /// Gives up the lock, and lets a stream's reader see the end.
  void close();

 private:
  enum class State {
    stream,
    /// Made with O_TMPFILE.
    unnamed,
    /// Under a hidden name, where the file system has no O_TMPFILE.
    temporary,
    /// An empty file that was there before.
    taken_over,
    published,
  };

  void open(const std::string& path);
  bool take_over(const std::string& path);
  void create_hidden();
  /// Gives the file a name that must be free, instead of any that it has. Returns 0 or errno.
  int move_to(const FileName& name);
  void replace_earlier();
  void mark_published();
  [[noreturn]] void throw_unwritable(const std::string& path, int error) const;
  [[noreturn]] void throw_live(const FileName& name) const;

  std::optional<Document> document_;
  std::string fix_ = "choose another place with `Output::path`";
  FileName name_;
  FileName temporary_name_;
  os::Fd fd_;
  /// The published file, opened again by its name: /proc shows where this descriptor's name has
  /// been moved to, but calls a file from O_TMPFILE deleted for ever.
  os::Fd named_fd_;
  /// It was given as /proc/self/fd/N, such as for a memfd, and has no name to lose.
  bool is_anonymous_ = false;
  std::uint64_t written_bytes_ = 0;
  State state_ = State::stream;
};

/// Either the whole file appears, or the call throws and nothing has changed.
void write_whole_file(const std::string& path, format::Bytes bytes, Destination::Document document);

}  // namespace collect::perfdata
