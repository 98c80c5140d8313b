#pragma once

#include <string>

#include "os/fd.h"

namespace collect::perfdata {

/// The file, pipe or device that one recording is written to. A file has no name until `publish`,
/// so a run that fails to start changes nothing, and no reader ever finds it without its header.
class Destination {
 public:
  /// An empty file that is already there is written into, and so keeps its owner.
  explicit Destination(std::string path);
  /// A stream to a copy of `fd`.
  explicit Destination(int fd);
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  ~Destination();

  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] bool is_stream() const { return kind_ == Kind::stream; }
  [[nodiscard]] const std::string& path() const { return path_; }

  /// Gives the file its name. A file that had that name gets ".old" added.
  void publish();
  /// Gives the file, published or not, another name instead.
  void publish_as(std::string path);
  /// Lets a stream's reader see the end.
  void close() { fd_.reset(); }

 private:
  enum class Kind { stream, unnamed, temporary, taken_over, published };

  void create_hidden();

  std::string path_;
  std::string temporary_path_;
  os::Fd fd_;
  Kind kind_ = Kind::stream;
};

}  // namespace collect::perfdata
