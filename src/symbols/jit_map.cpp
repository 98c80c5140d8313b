#include "symbols/jit_map.h"

#include <array>

#include "os/text.h"
#include "symbols/jit_files.h"

namespace collect::symbols {
namespace {

std::optional<std::uint64_t> take_hex(std::string_view& line) {
  const std::string_view word = os::take_word(line);
  return os::parse_integer<std::uint64_t>(
      word.substr(word.starts_with("0x") || word.starts_with("0X") ? 2 : 0), 16);
}

}  // namespace

JitMap::JitMap(Pid pid, std::vector<std::string> roots, bool only_roots)
    : pid_(pid), roots_(std::move(roots)), only_roots_(only_roots) {
  read_more();
}

void JitMap::open() {
  for (const std::string& root : roots_) {
    if (!file_) file_ = open_regular(root + jit_map_path(pid_));
  }
  if (!file_ && !only_roots_) file_ = open_jit_map(pid_);
}

bool JitMap::read_more() {
  if (!file_) open();
  bool grew = false;
  std::array<char, 16384> chunk;
  for (ssize_t got = 0; file_ && (got = ::read(fd(), chunk.data(), chunk.size())) > 0;) {
    partial_line_.append(chunk.data(), static_cast<std::size_t>(got));
    const auto lines = os::split(partial_line_, '\n');
    for (std::size_t i = 0; i + 1 < lines.size(); ++i) add(lines[i]);
    partial_line_ = std::string(lines.back().substr(0, chunk.size()));
    grew = true;
  }
  // The last line may lack its newline. If more of it comes, the whole line replaces this entry.
  if (grew) add(partial_line_);
  return grew;
}

void JitMap::add(std::string_view line) {
  // Some runtimes start each text file, and so each part that they append, with a byte-order mark.
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  const auto start = take_hex(line);
  const auto size = take_hex(line);
  if (!start || !size || *start + *size <= *start || os::trim(line).empty()) return;
  // Memory that is used again belongs to the newer code.
  if (const auto old = find(*start)) code_.erase(old->address);
  code_.erase(code_.lower_bound(*start), code_.lower_bound(*start + *size));
  code_[*start] = {*size, std::string(os::trim(line))};
}

std::optional<Symbol> JitMap::find(std::uint64_t address) const {
  auto it = code_.upper_bound(address);
  if (it == code_.begin()) return std::nullopt;
  const auto& [start, code] = *--it;
  if (address - start >= code.size) return std::nullopt;
  return Symbol{start, code.size, code.name};
}

}  // namespace collect::symbols
