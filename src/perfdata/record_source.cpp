#include "perfdata/record_source.h"

#include <collect/error.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <zstd.h>

#include "format/container.h"
#include "format/decoder.h"
#include "format/record.h"

namespace collect::perfdata {

using format::Bytes;
using format::kHeaderBytes;

namespace {

std::uint64_t size_of_file(const os::Fd& fd) {
  struct stat status {};
  const bool is_file = ::fstat(fd.get(), &status) == 0 && S_ISREG(status.st_mode);
  return is_file ? static_cast<std::uint64_t>(status.st_size) : 0;
}

}  // namespace

InputBuffer::~InputBuffer() {
  if (block_ != nullptr) block_->unpin();
}

Bytes InputBuffer::refill(std::size_t size) {
  const auto limit = [this] { return block_->bytes().data() + stream::BlockPool::kBlockBytes; };
  if (block_ == nullptr || static_cast<std::size_t>(limit() - start_) < size) {
    stream::BlockPool::Block& fresh = pool_.take();
    end_ = std::copy(start_, end_, fresh.bytes().data());
    start_ = fresh.bytes().data();
    if (block_ != nullptr) block_->unpin();
    block_ = &fresh;
  }
  while (unread().size() < size) {
    const std::size_t got = fill_({end_, limit()});
    if (got == 0) break;
    end_ += got;
  }
  return unread();
}

RecordSource::RecordSource(stream::BlockPool& pool, std::string name, os::Fd fd, Extent extent)
    : name_(std::move(name)),
      fd_(std::move(fd)),
      end_(extent.end),
      next_recording_(extent.next_recording),
      size_(extent.end.value_or(size_of_file(fd_))),
      read_offset_(extent.start),
      offset_(extent.start),
      file_(pool, [this](std::span<std::byte> into) { return read(into); }),
      zstd_(nullptr, ::ZSTD_freeDCtx),
      unpacked_(pool, [this](std::span<std::byte> into) { return unpack(into); }) {}

Bytes RecordSource::next() {
  for (;;) {
    if (unpacking_) {
      if (const Bytes record = next_unpacked(); !record.empty()) return record;
      unpacking_ = false;
    }
    const Bytes record = next_in_file();
    const std::uint32_t type = record.empty() ? 0 : format::header_of(record).type;
    if (type != format::kCompressed && type != format::kCompressedPadded) return record;
    format::Decoder body(record.subspan(kHeaderBytes));
    packed_ = type == format::kCompressed ? body.rest() : body.bytes(body.u64());
    if (body.overrun()) fail("a compressed record's data is longer than the record");
    if (!zstd_) zstd_.reset(::ZSTD_createDCtx());
    if (!zstd_) throw std::bad_alloc();
    unpacking_ = true;
  }
}

Bytes RecordSource::next_in_file() {
  if (ended_) return {};
  record_offset_ = offset_;
  Bytes bytes = file_.peek(kHeaderBytes);
  if (bytes.empty() && end_.value_or(offset_) == offset_) {
    if (zstd_ && !unpacked_.peek(1).empty())
      return stop("its compressed data ends inside a record");
    ended_ = true;
    if (next_recording_) refuse_second_recording(*next_recording_);
    return {};
  }
  if (bytes.size() < kHeaderBytes) return stop("it is cut short");
  if (format::load<std::uint64_t>(bytes.data()) == format::kMagic) refuse_second_recording(offset_);
  const std::size_t size = format::header_of(bytes).size;
  if (size < kHeaderBytes) {
    // A writer that died leaves space that it never filled, or the start of its feature table.
    const auto word = format::load<std::uint64_t>(bytes.data());
    constexpr std::uint64_t kLongestTable = 1 << 26;
    if (!end_ && (word == 0 || word - offset_ < kLongestTable)) return stop("its records end");
    fail(fmt::format("a record has the impossible size {}", size));
  }
  if (end_ && size > *end_ - offset_)
    fail(fmt::format("a record of {} bytes runs past the data's end", size));
  bytes = file_.peek(size);
  if (bytes.size() < size) return stop("it is cut short");
  file_.skip(size);
  offset_ += size;
  return bytes.first(size);
}

Bytes RecordSource::next_unpacked() {
  Bytes bytes = unpacked_.peek(kHeaderBytes);
  if (bytes.size() < kHeaderBytes) return {};
  const std::size_t size = format::header_of(bytes).size;
  if (size < kHeaderBytes)
    fail(fmt::format("a compressed record holds one of the impossible size {}", size));
  bytes = unpacked_.peek(size);
  if (bytes.size() < size) return {};
  unpacked_.skip(size);
  return bytes.first(size);
}

void RecordSource::take_payload(std::uint64_t size, format::Buffer* into) {
  if (unpacking_) fail("a compressed record holds one whose data follows it");
  while (size > 0) {
    const Bytes bytes = file_.peek(1);
    if (bytes.empty()) {
      stop("it is cut short");
      return;
    }
    const Bytes piece = bytes.first(std::min<std::uint64_t>(bytes.size(), size));
    if (into != nullptr) format::Encoder(*into).bytes(piece);
    file_.skip(piece.size());
    offset_ += piece.size();
    size -= piece.size();
  }
}

std::size_t RecordSource::read(std::span<std::byte> into) {
  if (before_read) before_read();
  const std::size_t wanted =
      std::min<std::uint64_t>(into.size(), end_.value_or(UINT64_MAX) - read_offset_);
  const ssize_t got = TEMP_FAILURE_RETRY(::read(fd_.get(), into.data(), wanted));
  if (got < 0) os::throw_errno("cannot read " + name_);
  read_offset_ += static_cast<std::uint64_t>(got);
  return static_cast<std::size_t>(got);
}

std::size_t RecordSource::unpack(std::span<std::byte> into) {
  ZSTD_outBuffer out{into.data(), into.size(), 0};
  do {
    ZSTD_inBuffer in{packed_.data(), packed_.size(), 0};
    const std::size_t result = ::ZSTD_decompressStream(zstd_.get(), &out, &in);
    if (::ZSTD_isError(result))
      fail(fmt::format("compressed data is damaged ({})", ::ZSTD_getErrorName(result)));
    packed_ = packed_.subspan(in.pos);
  } while (out.pos == 0 && !packed_.empty());
  return out.pos;
}

Bytes RecordSource::stop(const std::string& why) {
  ended_ = true;
  warning_ =
      fmt::format("{}: {} at offset {}; all before that was read", name_, why, record_offset_);
  return {};
}

void RecordSource::refuse_second_recording(std::uint64_t offset) const {
  throw Error(ErrorKind::unsupported,
              fmt::format("{} holds a second recording at offset {}", name_, offset),
              "recordings cannot be joined with cat; read one at a time");
}

void RecordSource::fail(const std::string& problem) const {
  throw Error(ErrorKind::damaged,
              fmt::format("{}: {} at offset {}", name_, problem, record_offset_),
              "the file is damaged; `collect repair` saves what comes before that");
}

}  // namespace collect::perfdata
