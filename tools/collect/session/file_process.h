#pragma once

#include <cstdint>
#include <string>

#include "os/fd.h"

// The process collect/files, which `FileJobs` forks. It does all that follows a finished file.
namespace collect::tool {

struct FileJobOptions {
  /// The bound on the build-id cache; 0 leaves the cache alone.
  std::uint64_t cache_bytes = 0;
  /// For the shell; empty runs nothing.
  std::string command;
};

/// The first byte of each packet on the process's socket. The rest is text.
enum class FileMessage : char {
  /// To the process: the run's key in the cache.
  run = 'r',
  /// To the process: a finished file's path.
  file = 'f',
  /// To the process: some MMAP2 records did not fit into its pipe.
  maps_dropped = 'm',
  /// To the process: no more files will come. Closing the socket instead makes it give up.
  end = 'e',
  /// From the process: a note.
  note = 'n',
  /// From the process, before it exits.
  done = 'd',
};

/// Returns whether the packet was sent. `flags` are those of send(2).
bool send_file_message(const os::Fd& socket, FileMessage kind, std::string_view text, int flags);

struct ReceivedFileMessage {
  enum class State { received, none_yet, closed } state;
  FileMessage kind{};
  std::string text{};
};
/// Never blocks.
ReceivedFileMessage receive_file_message(const os::Fd& socket);

/// Forks the process, and returns its pid. `maps` is a pipe that brings it the run's MMAP2 records.
pid_t start_file_process(const FileJobOptions& options, int socket, int maps);

}  // namespace collect::tool
