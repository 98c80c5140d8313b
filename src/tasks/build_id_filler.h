#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <tuple>

#include "format/process_records.h"

namespace collect::tasks {

/// Puts build ids into the MMAP2 records that the kernel wrote without one, by reading the mapped
/// files. Kernels before 5.12 write none, and many later ones may not be asked to, because that
/// corrupts other tools' records. The writer thread uses it: a reader must not wait for a disk.
class BuildIdFiller {
 public:
  /// Changes the records in place, where the id takes the room of the device and inode.
  void fill(std::span<std::byte> records);

 private:
  struct KnownFile {
    std::string build_id;
    /// The file's ctime when it was read, since a file can be rewritten and keep its inode.
    std::int64_t changed_ns = 0;
  };

  const std::string& build_id_of(const format::Mmap& mmap);

  /// By device, inode and path.
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint64_t, std::string>, KnownFile> files_;
};

}  // namespace collect::tasks
