#include "decode/tracepoint_format.h"

#include <algorithm>
#include <array>

#include "format/decoder.h"
#include "os/text.h"

namespace collect::decode {
namespace {

constexpr std::size_t kNotFound = std::string_view::npos;

/// The number in a part such as "\toffset:8".
std::optional<std::uint32_t> number_after(std::string_view label, std::string_view part) {
  part = os::trim(part);
  if (!part.starts_with(label)) return std::nullopt;
  return os::parse_integer<std::uint32_t>(part.substr(label.size()));
}

/// For an array without a length. `type` is such as "__data_loc u64[]".
std::uint32_t element_size_of(std::string_view type, unsigned long_bytes) {
  constexpr auto kSizes =
      std::to_array<std::pair<std::string_view, std::uint32_t>>({{"char", 1},
                                                                 {"short", 2},
                                                                 {"int", 4},
                                                                 {"long long", 8},
                                                                 {"u8", 1},
                                                                 {"s8", 1},
                                                                 {"u16", 2},
                                                                 {"s16", 2},
                                                                 {"u32", 4},
                                                                 {"s32", 4},
                                                                 {"u64", 8},
                                                                 {"s64", 8}});
  type = os::trim(type.substr(0, type.find('[')));
  for (const auto& [name, size] : kSizes) {
    if (type.ends_with(name)) return size;
  }
  return type.ends_with("long") || type.ends_with('*') ? long_bytes : 0;
}

/// Whether each '[' is closed before the next one opens.
bool brackets_pair_up(std::string_view text) {
  bool open = false;
  for (const char letter : text) {
    if (letter != '[' && letter != ']') continue;
    if (open == (letter == '[')) return false;
    open = !open;
  }
  return !open;
}

/// `line` is such as "field:char comm[16];\toffset:8;\tsize:16;\tsigned:0;".
std::optional<TracepointField> parse_field(std::string_view line, unsigned long_bytes) {
  const auto parts = os::split(line, ';');
  if (parts.size() < 4 || parts[0].find(':') == kNotFound || !brackets_pair_up(parts[0])) {
    return std::nullopt;
  }
  const auto offset = number_after("offset:", parts[1]);
  const auto size = number_after("size:", parts[2]);
  std::string_view declaration = os::trim(parts[0].substr(parts[0].find(':') + 1));
  TracepointField field;
  field.is_array = declaration.find('[') != kNotFound;
  std::uint32_t length = 0;
  if (declaration.ends_with(']')) {
    const std::size_t open = declaration.rfind('[');
    const std::string_view inside = declaration.substr(open + 1, declaration.size() - open - 2);
    length = os::parse_integer<std::uint32_t>(inside).value_or(0);
    while (declaration.ends_with(']')) declaration = declaration.substr(0, declaration.rfind('['));
  }
  const std::size_t type_end = declaration.find_last_of(" *]");
  if (!offset || !size || type_end == kNotFound) return std::nullopt;

  const std::string_view type = declaration.substr(0, type_end + 1);
  field.name = declaration.substr(type_end + 1);
  field.offset = *offset;
  field.size = *size;
  field.is_signed = number_after("signed:", parts[3]).value_or(0) != 0;
  field.is_relative = type.starts_with("__rel_loc");
  field.is_dynamic = field.is_relative || type.starts_with("__data_loc");
  // Arrays of unsigned char are addresses and hashes.
  field.is_text = field.is_array && type.find("char") != kNotFound && !type.starts_with("unsigned");
  field.element_size = length != 0 ? *size / length : element_size_of(type, long_bytes);
  return field;
}

std::optional<std::uint64_t> id_in(std::string_view text) {
  constexpr std::string_view kLabel = "\nID: ";
  const std::size_t label = text.find(kLabel);
  if (label == kNotFound) return std::nullopt;
  text.remove_prefix(label + kLabel.size());
  return os::parse_integer<std::uint64_t>(text.substr(0, text.find('\n')));
}

}  // namespace

std::optional<format::Bytes> TracepointField::dynamic_bytes_in(format::Bytes payload) const {
  const std::uint32_t place = format::Decoder(payload.subspan(offset, size)).u32();
  format::Decoder in(is_relative ? payload.subspan(offset + size) : payload);
  in.bytes(place & 0xffff);
  const format::Bytes data = in.bytes(place >> 16);
  return in.overrun() ? std::nullopt : std::optional(data);
}

std::optional<TracepointFormat> TracepointFormat::parse(std::string_view text,
                                                        unsigned long_bytes) {
  constexpr std::string_view kPrint = "print fmt:";
  const std::size_t print = text.find(kPrint);
  const std::string_view layout = text.substr(0, print);
  const auto is_plain = [](char c) {
    return c == '\t' || c == '\n' || (c >= ' ' && c <= '~' && c != '"' && c != '\'');
  };
  const auto id = id_in(layout);
  if (!id || !std::all_of(layout.begin(), layout.end(), is_plain)) return std::nullopt;

  TracepointFormat parsed{*id, {}, std::string(layout), {}};
  if (print != kNotFound) parsed.print_format = os::trim(text.substr(print + kPrint.size()));
  // The name, the id and "format:" take three lines. An empty line ends the common fields.
  constexpr std::size_t kHeadLines = 3;
  const auto lines = os::split(layout, '\n');
  if (lines.size() <= kHeadLines || lines[kHeadLines - 1] != "format:") return std::nullopt;
  bool common = true;
  for (std::size_t i = kHeadLines; i < lines.size(); ++i) {
    if (lines[i].empty()) {
      common = false;
      continue;
    }
    auto field = parse_field(lines[i], long_bytes);
    if (!field) return std::nullopt;
    field->is_common = common;
    parsed.fields.push_back(std::move(*field));
  }
  return parsed;
}

const TracepointField* TracepointFormat::find(std::string_view name) const {
  const auto found = std::find_if(fields.begin(), fields.end(),
                                  [&](const TracepointField& field) { return field.name == name; });
  return found == fields.end() ? nullptr : &*found;
}

bool TracepointFormat::matches(format::Bytes payload) const {
  return format::Decoder(payload).take<std::uint16_t>() == id &&
         std::all_of(fields.begin(), fields.end(), [&](const TracepointField& field) {
           return field.bytes_in(payload).has_value();
         });
}

}  // namespace collect::decode
