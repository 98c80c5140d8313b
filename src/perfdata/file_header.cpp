#include "perfdata/file_header.h"

#include <collect/error.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <filesystem>

#include "format/container.h"
#include "format/decode_metadata.h"
#include "format/decoder.h"
#include "os/files.h"

namespace collect::perfdata {
namespace {

using format::Buffer;

struct Section {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// Fewer bytes only at the end of the input.
Buffer read_bytes(int fd, std::size_t size, const std::string& name) {
  Buffer bytes(size);
  std::size_t filled = 0;
  while (filled < size) {
    const ssize_t got = TEMP_FAILURE_RETRY(::read(fd, &bytes[filled], size - filled));
    if (got < 0) os::throw_errno("cannot read " + name);
    if (got == 0) break;
    filled += static_cast<std::size_t>(got);
  }
  bytes.resize(filled);
  return bytes;
}

/// An ordinary file's events are described at its end, where a pipe cannot look ahead to.
os::Fd copy_to_temporary_file(int fd, Buffer start, const std::string& name) {
  std::string path = std::filesystem::temp_directory_path() / "collect-XXXXXX";
  os::Fd copy(::mkostemp(path.data(), O_CLOEXEC));
  if (copy) ::unlink(path.c_str());
  for (Buffer piece = std::move(start); !piece.empty();
       piece = read_bytes(fd, stream::BlockPool::kBlockBytes, name)) {
    if (!copy || (errno = os::write_all(copy.get(), piece)) != 0) {
      os::throw_errno("cannot keep a copy of " + name, "name the file itself, or set TMPDIR");
    }
  }
  return copy;
}

/// Reads the sections of a file whose header may give any offset and size.
class SeekableFile {
 public:
  SeekableFile(int fd, const std::string& name)
      : fd_(fd), name_(name), size_(static_cast<std::uint64_t>(::lseek(fd, 0, SEEK_END))) {}

  [[nodiscard]] bool holds(Section section) const {
    return section.offset <= size_ && section.size <= size_ - section.offset;
  }
  void seek(std::uint64_t offset) const { ::lseek(fd_, static_cast<off_t>(offset), SEEK_SET); }

  /// Notes that the section is part of this recording. False if it is not all in the file.
  bool claim(Section section) {
    if (holds(section)) claimed_end_ = std::max(claimed_end_, section.offset + section.size);
    return holds(section);
  }

  /// The offset of a magic number shortly after the last section, as `cat a b` leaves it.
  [[nodiscard]] std::optional<std::uint64_t> find_next_recording() const {
    constexpr std::size_t kMostPadding = 65536;
    seek(claimed_end_);
    const Buffer rest =
        read_bytes(fd_, std::min<std::uint64_t>(size_ - claimed_end_, kMostPadding), name_);
    for (std::size_t at = 0; at + 8 <= rest.size(); ++at) {
      if (format::load<std::uint64_t>(&rest[at]) == format::kMagic) return claimed_end_ + at;
    }
    return std::nullopt;
  }

  /// Nothing if it is not all there, or if the descriptions together would pass their limit.
  std::optional<Buffer> read(Section section) {
    if (!claim(section) || section.size > budget_) return std::nullopt;
    budget_ -= section.size;
    seek(section.offset);
    return read_bytes(fd_, section.size, name_);
  }

  Buffer require(Section section, std::string_view what) {
    if (auto bytes = read(section)) return *bytes;
    throw Error(ErrorKind::damaged,
                fmt::format("{}: {} ({} bytes at offset {}) cannot be in a file of {} bytes", name_,
                            what, section.size, section.offset, size_),
                "the file is damaged or cut short; copy it again");
  }

 private:
  int fd_;
  const std::string& name_;
  std::uint64_t size_;
  std::uint64_t claimed_end_ = 0;
  /// Sections do not overlap in a sound file, so no more than its size is ever needed.
  std::uint64_t budget_ = std::min<std::uint64_t>(size_, format::kMaxMetadataBytes);
};

void read_events(SeekableFile& file, Section attrs, std::uint64_t entry_bytes,
                 format::Metadata& metadata) {
  const Buffer table = file.require(attrs, "the table of events");
  for (format::Decoder in(table); in.rest().size() >= entry_bytes;) {
    format::EventDescription event{"",
                                   format::decode_attr(in.bytes(entry_bytes - sizeof(Section)))};
    const Buffer ids = file.require(in.take<Section>(), "an event's ids");
    for (format::Decoder each(ids); each.rest().size() >= 8;)
      event.ids.emplace(each.u64(), Cpu::any);
    metadata.events.push_back(std::move(event));
  }
}

/// Returns the offset of the first feature section that is missing or damaged.
std::optional<std::uint64_t> read_features(SeekableFile& file, std::uint64_t table,
                                           const std::array<std::uint64_t, 4>& present,
                                           format::Metadata& metadata) {
  std::optional<std::uint64_t> bad;
  for (unsigned feature = 0; feature < 64 * present.size(); ++feature) {
    if (!(present.at(feature / 64) >> (feature % 64) & 1)) continue;
    const auto entry = file.read({table, sizeof(Section)});
    if (!entry) return bad.value_or(table);
    table += sizeof(Section);
    const auto section = format::Decoder(*entry).take<Section>();
    bool sound = file.claim(section);
    const bool is_known = format::is_known_feature(feature);
    const bool is_kept = format::is_kept_feature(feature);
    const auto body = sound && (is_known || is_kept) ? file.read(section) : std::nullopt;
    if (is_known) {
      sound =
          body && format::decode_feature(static_cast<format::Feature>(feature), *body, metadata);
    }
    if (sound) metadata.stored.features[feature] = is_kept && body ? *body : Buffer{};
    if (!sound && !bad) bad = section.offset;
  }
  return bad;
}

/// Returns the size of the header.
std::uint64_t check_magic(const Buffer& start, const std::string& name) {
  format::Decoder in(start);
  const std::uint64_t magic = in.u64();
  const std::uint64_t size = in.u64();
  if (start.empty())
    throw Error(ErrorKind::damaged, name + " is empty", "give a file that a recorder has written");
  if (magic == __builtin_bswap64(format::kMagic)) {
    throw Error(
        ErrorKind::unsupported,
        name + ": the magic at offset 0 is in the other byte order, which collect cannot read",
        "read it with perf, or on a machine like the one that recorded it");
  }
  if (magic != format::kMagic) {
    throw Error(ErrorKind::damaged,
                name + " is not a perf.data file: it has no PERFILE2 magic at offset 0",
                "give a file from `collect record` or `perf record`");
  }
  if (size != format::kStreamHeaderBytes && size != format::kFileHeaderBytes) {
    throw Error(ErrorKind::damaged,
                fmt::format("{}: the header has the impossible size {} at offset 8", name, size));
  }
  return size;
}

}  // namespace

FileHeader read_file_header(os::Fd& fd, const std::string& name, format::Metadata& metadata) {
  FileHeader header;
  const Buffer start = read_bytes(fd.get(), format::kStreamHeaderBytes, name);
  header.is_stream = check_magic(start, name) == format::kStreamHeaderBytes;
  header.data.start = format::kStreamHeaderBytes;
  if (struct stat status{}; ::fstat(fd.get(), &status) == 0)
    metadata.stored.modified = status.st_mtime;
  if (header.is_stream) return header;
  if (::lseek(fd.get(), 0, SEEK_CUR) < 0) fd = copy_to_temporary_file(fd.get(), start, name);

  SeekableFile file(fd.get(), name);
  const Buffer bytes = file.require({0, format::kFileHeaderBytes}, "the header");
  format::Decoder in(format::Bytes(bytes).subspan(format::kStreamHeaderBytes));
  const std::uint64_t entry_bytes = in.u64();
  const auto attrs = in.take<Section>();
  const auto data = in.take<Section>();
  in.take<Section>();  // Obsolete.
  const auto features = in.take<std::array<std::uint64_t, 4>>();
  if (entry_bytes < PERF_ATTR_SIZE_VER0 + sizeof(Section) || entry_bytes > attrs.size) {
    throw Error(
        ErrorKind::damaged,
        fmt::format("{}: an event has the impossible size {} at offset 16", name, entry_bytes));
  }
  if (!file.holds({data.offset, 0}) || data.offset < format::kFileHeaderBytes ||
      data.size > INT64_MAX) {
    throw Error(ErrorKind::damaged,
                fmt::format("{}: the data has an impossible start or size at offset 40", name));
  }

  metadata.stored.data_offset = data.offset;
  metadata.stored.data_size = data.size;

  // collect's files keep their events at the end. If that end is cut off, the preamble of the
  // stream that the file was written as still describes them.
  if (!file.holds(attrs) && attrs.offset >= data.offset + data.size) {
    if (const auto preamble =
            file.read({format::kFileHeaderBytes, data.offset - format::kFileHeaderBytes});
        preamble && format::salvage_preamble(*preamble, metadata)) {
      header.data = {data.offset, data.offset + data.size};
      header.warnings.push_back(name + " has lost its end, and with it its build ids");
      file.seek(data.offset);
      return header;
    }
  }
  read_events(file, attrs, entry_bytes, metadata);
  header.data.start = data.offset;
  if (data.size == 0) {
    header.warnings.push_back(name +
                              " is unfinished: its recorder was killed, or is still running");
  } else {
    header.data.end = data.offset + data.size;
    const auto bad = read_features(file, *header.data.end, features, metadata);
    header.finished = !bad && file.claim(data);
    if (header.finished) header.data.next_recording = file.find_next_recording();
    if (bad) {
      header.warnings.push_back(
          fmt::format("{}: its description is cut short or damaged at offset {}", name, *bad));
    }
  }
  file.seek(data.offset);
  return header;
}

}  // namespace collect::perfdata
