#pragma once

#include <functional>
#include <optional>
#include <string>

#include "os/fd.h"
#include "stream/storage.h"

struct ZSTD_DCtx_s;

namespace collect::perfdata {

/// Buffers an input in the pool's blocks. A record is always whole within one block, so that the
/// ordered stream can pin the block and need not copy the record.
class InputBuffer {
 public:
  /// Puts more bytes in the span, and returns how many; 0 if there are none for now.
  using Fill = std::function<std::size_t(std::span<std::byte>)>;

  InputBuffer(stream::BlockPool& pool, Fill fill) : pool_(pool), fill_(std::move(fill)) {}
  InputBuffer(const InputBuffer&) = delete;
  InputBuffer& operator=(const InputBuffer&) = delete;
  ~InputBuffer();

  /// The unread bytes: at least `size` of them, unless the input has no more.
  format::Bytes peek(std::size_t size) { return unread().size() >= size ? unread() : refill(size); }
  void skip(std::size_t size) { start_ += size; }
  [[nodiscard]] stream::Storage& storage() const { return *block_; }

 private:
  [[nodiscard]] format::Bytes unread() const { return {start_, end_}; }
  format::Bytes refill(std::size_t size);

  stream::BlockPool& pool_;
  Fill fill_;
  stream::BlockPool::Block* block_ = nullptr;
  std::byte* start_ = nullptr;
  std::byte* end_ = nullptr;
};

/// Gives the records of one file or pipe in the order in which they were written, and decompresses
/// the compressed ones. It runs on its `RecordingFile`'s thread.
class RecordSource {
 public:
  struct Extent {
    /// The offset at which `fd` is now.
    std::uint64_t start = 0;
    /// Unknown for a stream or an unfinished file.
    std::optional<std::uint64_t> end;
    /// Where another recording starts, if a finished file has one after it.
    std::optional<std::uint64_t> next_recording{};
  };

  RecordSource(stream::BlockPool& pool, std::string name, os::Fd fd, Extent extent);

  /// Empty at the end. Valid until the next call, or while `storage` is pinned. Throws Error at
  /// damage, and at the start of a second recording.
  format::Bytes next();
  [[nodiscard]] stream::Storage& storage() const {
    return (unpacking_ ? unpacked_ : file_).storage();
  }
  /// Takes bytes that follow a record outside its size, and keeps them if `into` is given.
  void take_payload(std::uint64_t size, format::Buffer* into);

  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  /// Where the records are expected to end; 0 for a pipe.
  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// What was wrong with the end, if anything.
  [[nodiscard]] const std::string& warning() const { return warning_; }
  [[nodiscard]] bool was_compressed() const { return zstd_ != nullptr; }
  /// Throws an Error that gives the file and the last record's offset.
  [[noreturn]] void fail(const std::string& problem) const;

  /// Called before each read, which may block.
  std::function<void()> before_read;

 private:
  format::Bytes next_in_file();
  format::Bytes next_unpacked();
  std::size_t read(std::span<std::byte> into);
  std::size_t unpack(std::span<std::byte> into);
  /// Ends the records with a warning.
  format::Bytes stop(const std::string& why);
  [[noreturn]] void refuse_second_recording(std::uint64_t offset) const;

  std::string name_;
  os::Fd fd_;
  std::optional<std::uint64_t> end_;
  std::optional<std::uint64_t> next_recording_;
  std::uint64_t size_;
  std::uint64_t read_offset_;
  std::uint64_t offset_;
  std::uint64_t record_offset_ = 0;
  InputBuffer file_;
  /// One zstd stream runs through all of a file's compressed records.
  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> zstd_;
  format::Bytes packed_;
  InputBuffer unpacked_;
  bool unpacking_ = false;
  bool ended_ = false;
  std::string warning_;
};

}  // namespace collect::perfdata
