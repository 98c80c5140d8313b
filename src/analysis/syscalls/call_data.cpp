#include "analysis/syscalls/call_data.h"

#include <algorithm>

namespace collect::analysis {

void CallData::clear() {
  pieces_.clear();
  bytes_.clear();
}

void CallData::add_pieces(format::Bytes pieces, bool is_retry, std::size_t first_argument) {
  while (pieces.size() >= sizeof(syscalls::Piece)) {
    const auto piece = format::load<syscalls::Piece>(pieces.data());
    pieces = pieces.subspan(sizeof piece);
    if (piece.part == 0 || piece.bytes > pieces.size()) return;
    pieces_.push_back(
        {first_argument + piece.argument, piece.part, is_retry, bytes_.size(), piece.bytes});
    bytes_ += format::as_text(pieces.first(piece.bytes));
    pieces = pieces.subspan(std::min<std::size_t>(pieces.size(), (piece.bytes + 3U) & ~3U));
  }
}

void CallData::add_string(std::size_t argument, std::string_view text, bool is_cut) {
  const int part = syscalls::kPartValue | (is_cut ? syscalls::kPartIsCut : 0);
  pieces_.push_back({argument, part, false, bytes_.size(), text.size()});
  bytes_ += text;
}

CallData::Copied CallData::copied_in(const Piece& piece) const {
  const std::string_view bytes = std::string_view(bytes_).substr(piece.offset, piece.size);
  if ((piece.part & syscalls::kPartIsUnread) == 0) {
    return {bytes, (piece.part & syscalls::kPartIsCut) != 0};
  }
  std::uint64_t address = 0;
  std::memcpy(&address, bytes.data(), std::min(sizeof address, bytes.size()));
  return {.bytes = {}, .unread_address = address};
}

std::optional<CallData::Copied> CallData::find(std::size_t argument, int part) const {
  for (const Piece& piece : pieces_) {
    if (piece.argument == argument && (piece.part & ~syscalls::kPartIsCut) == part) {
      return copied_in(piece);
    }
  }
  return std::nullopt;
}

std::vector<CallData::Copied> CallData::elements(std::size_t argument) const {
  std::vector<Copied> first;
  std::vector<Copied> retried;
  bool first_is_whole = false;
  for (const Piece& piece : pieces_) {
    if (piece.argument != argument) continue;
    const int part = piece.part & syscalls::kPartMask;
    if (part == syscalls::kPartCount && !piece.is_retry) first_is_whole = true;
    if (part == syscalls::kPartElement)
      (piece.is_retry ? retried : first).push_back(copied_in(piece));
  }
  if (!first_is_whole && retried.size() >= first.size()) return retried;
  // The exec of a script puts its interpreter first, so the two tries agree only from the end.
  auto again = retried.rbegin();
  for (auto one = first.rbegin(); one != first.rend() && again != retried.rend(); ++one, ++again) {
    if (one->unread_address) *one = *again;
  }
  return first;
}

}  // namespace collect::analysis
