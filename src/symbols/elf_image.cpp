#include "symbols/elf_image.h"

#include <gelf.h>
#include <lzma.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <bit>

#include "format/bytes.h"
#include "os/units.h"

namespace collect::symbols {
namespace {

/// ELFCOMPRESS_ZSTD, which older headers lack.
constexpr unsigned kCompressedByZstd = 2;
/// Damaged sizes must not use up the memory.
constexpr std::uint64_t kMostUnpackedBytes = 4 * kGiB;

std::optional<GElf_Chdr> compression_of(const os::ElfFile& file,
                                        const os::ElfFile::Section& section) {
  GElf_Chdr header;
  if (::gelf_getchdr(::elf_getscn(file.handle(), section.index), &header) == nullptr) return {};
  return header;
}

/// Grows the result only as far as there is data, whatever size the header claims.
std::optional<std::string> unpack_zstd(std::string_view packed, std::uint64_t size) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&::ZSTD_freeDCtx)> context(::ZSTD_createDCtx(),
                                                                       &::ZSTD_freeDCtx);
  std::string bytes;
  ZSTD_inBuffer in{packed.data(), packed.size(), 0};
  while (bytes.size() < std::min(size, kMostUnpackedBytes)) {
    const std::size_t had = bytes.size();
    bytes.resize(std::min<std::uint64_t>(size, had * 2 + kMiB));
    for (ZSTD_outBuffer out{bytes.data(), bytes.size(), had}; out.pos < out.size;) {
      const std::size_t before = in.pos + out.pos;
      const std::size_t result = ::ZSTD_decompressStream(context.get(), &out, &in);
      if (::ZSTD_isError(result) != 0 || in.pos + out.pos == before) return std::nullopt;
    }
  }
  return bytes.size() == size ? std::optional(std::move(bytes)) : std::nullopt;
}

std::optional<std::string> unpack_section(const os::ElfFile& file,
                                          const os::ElfFile::Section& section) {
  Elf_Scn* handle = ::elf_getscn(file.handle(), section.index);
  const auto compression = compression_of(file, section);
  if (compression && compression->ch_type == kCompressedByZstd) {
    const std::size_t header = file.is_64_bit() ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr);
    return unpack_zstd(file.bytes_of(section).substr(header), compression->ch_size);
  }
  if (compression && ::elf_compress(handle, 0, 0) < 0) return std::nullopt;
  if (section.name.starts_with(".zdebug") && file.bytes_of(section).starts_with("ZLIB") &&
      ::elf_compress_gnu(handle, 0, 0) < 0) {
    return std::nullopt;
  }
  return std::string(file.bytes_of(section));
}

}  // namespace

std::optional<os::ElfFile> make_elf(unsigned machine, const std::vector<ImageSection>& sections) {
  std::string image(sizeof(Elf64_Ehdr), '\0');
  std::string names(1, '\0');
  std::vector<Elf64_Shdr> headers(1);
  const auto add = [&](std::string_view name, unsigned type, const std::string& bytes) {
    Elf64_Shdr& header = headers.emplace_back();
    header.sh_name = static_cast<Elf64_Word>(names.size());
    names.append(name) += '\0';
    header.sh_type = type;
    header.sh_offset = image.size();
    header.sh_size = bytes.size();
    image += bytes;
    image.resize(format::round_up(image.size(), 8));
  };
  for (const ImageSection& section : sections) {
    add(section.name, SHT_PROGBITS, section.bytes);
    headers.back().sh_addr = section.address;
  }
  add(".shstrtab", SHT_STRTAB, names);

  Elf64_Ehdr header{};
  std::memcpy(&header.e_ident[EI_MAG0], ELFMAG, SELFMAG);
  header.e_ident[EI_CLASS] = ELFCLASS64;
  header.e_ident[EI_DATA] = std::endian::native == std::endian::little ? ELFDATA2LSB : ELFDATA2MSB;
  header.e_version = header.e_ident[EI_VERSION] = EV_CURRENT;
  header.e_type = ET_DYN;
  header.e_machine = static_cast<Elf64_Half>(machine);
  header.e_ehsize = sizeof header;
  header.e_shoff = image.size();
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_shnum = static_cast<Elf64_Half>(headers.size());
  header.e_shstrndx = static_cast<Elf64_Half>(headers.size() - 1);
  std::memcpy(image.data(), &header, sizeof header);
  image.append(reinterpret_cast<const char*>(headers.data()), headers.size() * sizeof(Elf64_Shdr));
  return os::ElfFile::from_bytes(image);
}

bool needs_unpacking(const os::ElfFile& file) {
  return std::ranges::any_of(file.sections(), [&](const os::ElfFile::Section& section) {
    const auto compression = compression_of(file, section);
    return compression && compression->ch_type != ELFCOMPRESS_ZLIB;
  });
}

std::optional<std::vector<ImageSection>> unpack_debug_sections(const os::ElfFile& file) {
  std::vector<ImageSection> sections;
  for (const os::ElfFile::Section& section : file.sections()) {
    std::string name(section.name);
    if (name.starts_with(".zdebug_")) name.erase(1, 1);
    // Where variables and macros are takes much room, and says nothing about code.
    if (!name.starts_with(".debug_") || name.starts_with(".debug_loc") ||
        name.starts_with(".debug_mac")) {
      continue;
    }
    auto bytes = unpack_section(file, section);
    if (!bytes) return std::nullopt;
    sections.push_back({std::move(name), std::move(*bytes)});
  }
  return sections;
}

std::optional<os::ElfFile> unpack_mini_debug(const os::ElfFile& file) {
  const std::string_view packed = file.section_bytes(".gnu_debugdata");
  lzma_stream stream{};
  const std::unique_ptr<lzma_stream, decltype(&::lzma_end)> owner(&stream, &::lzma_end);
  lzma_ret state = ::lzma_stream_decoder(&stream, kGiB, 0);
  stream.next_in = reinterpret_cast<const std::uint8_t*>(packed.data());
  stream.avail_in = packed.size();
  std::string bytes;
  for (std::array<std::uint8_t, 65536> chunk; state == LZMA_OK && bytes.size() < kGiB;) {
    stream.next_out = chunk.data();
    stream.avail_out = chunk.size();
    state = ::lzma_code(&stream, LZMA_FINISH);
    bytes.append(reinterpret_cast<const char*>(chunk.data()), chunk.size() - stream.avail_out);
  }
  return state == LZMA_STREAM_END ? os::ElfFile::from_bytes(bytes) : std::nullopt;
}

}  // namespace collect::symbols
