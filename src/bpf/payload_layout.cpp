#include "bpf/payload_layout.h"

#include <algorithm>
#include <array>

#include "format/bytes.h"
#include "os/text.h"

namespace collect::bpf {
namespace {

constexpr std::size_t kMaxSyscallArguments = 6;

/// One line such as "field:char comm[16]; offset:8; size:16; signed:0;".
struct FormatField {
  std::string_view name;
  std::size_t offset = 0;
  std::size_t bytes = 0;
  bool is_array = false;
  bool is_data_loc = false;
};

/// What the expander writes itself, at the start of every payload.
constexpr auto kCommonFields = std::to_array<FieldSource>({
    {"common_type", 0, 2},
    {"common_flags", 2, 1},
    {"common_preempt_count", 3, 1},
    {"common_pid", 4, 4},
});

std::vector<FormatField> parse_fields(std::string_view format) {
  std::vector<FormatField> fields;
  for (const std::string_view line : os::split(format, '\n')) {
    const auto parts = os::split(os::trim(line), ';');
    if (parts.size() < 3 || !parts[0].starts_with("field:")) continue;
    const auto number = [](std::string_view part) {
      return os::parse_integer<std::size_t>(part.substr(part.find(':') + 1)).value_or(0);
    };
    const std::string_view declarator = parts[0].substr(parts[0].find_last_of(" *") + 1);
    fields.push_back({.name = declarator.substr(0, declarator.find('[')),
                      .offset = number(parts[1]),
                      .bytes = number(parts[2]),
                      .is_array = declarator.ends_with(']'),
                      .is_data_loc = parts[0].starts_with("field:__data_loc ")});
  }
  return fields;
}

std::optional<FieldSource> find_source(std::span<const FieldSource> sources,
                                       std::string_view name) {
  const auto found = std::ranges::find(sources, name, &FieldSource::name);
  return found != sources.end() ? std::optional(*found) : std::nullopt;
}

/// Zeros up to `end`, unless the copies so far have already written that far.
void pad_to(PayloadLayout& layout, std::size_t end) {
  for (;;) {
    const std::size_t written = layout.copies.empty() ? 8 : layout.copies.back().to + 8U;
    if (written >= end) return;
    layout.copies.push_back({.to = static_cast<std::uint16_t>(written)});
  }
}

/// False if the source does not fit the field.
bool add_field(PayloadLayout& layout, const FormatField& field, const FieldSource& source) {
  if (field.offset < layout.fields_end) return false;
  pad_to(layout, field.offset);
  layout.fields_end = field.offset + field.bytes;
  if (field.is_data_loc) {
    if (layout.string) return false;
    layout.string = {static_cast<std::uint16_t>(source.byte_offset),
                     static_cast<std::uint16_t>(field.offset),
                     static_cast<std::uint16_t>(source.bytes)};
    return true;
  }
  for (std::size_t at = 0; at < field.bytes; at += 8) {
    const std::size_t bits = 8 * std::min<std::size_t>(8, field.bytes - at);
    layout.copies.push_back({static_cast<std::uint16_t>(source.byte_offset + at),
                             static_cast<std::uint16_t>(field.offset + at),
                             UINT64_MAX >> (64 - bits)});
  }
  return field.bytes == source.bytes;
}

}  // namespace

std::variant<PayloadLayout, UnknownField> lay_out_payload(const event::Tracepoint& tracepoint,
                                                          const TracepointProgram& program,
                                                          std::string_view format) {
  const bool is_syscall = tracepoint.system == "syscalls";
  const bool names_arguments = is_syscall && program.name == "sys_enter";
  std::size_t alignment = is_syscall ? 8 : 4;
  PayloadLayout layout;
  for (const FormatField& field : parse_fields(format)) {
    const auto common = find_source(kCommonFields, field.name);
    if (common && common->byte_offset == field.offset && common->bytes == field.bytes) {
      layout.fields_end = field.offset + field.bytes;
      continue;
    }
    // After its number, a call's fields are its arguments, whatever their names.
    const bool is_argument = names_arguments && field.name != "__syscall_nr";
    auto source = is_argument ? std::nullopt : find_source(program.fields, field.name);
    if (is_argument && !field.is_data_loc && layout.arguments < kMaxSyscallArguments) {
      source = {field.name, 8 * (kFirstArgumentWord + layout.arguments++), 8};
    }
    if (!source || !add_field(layout, field, *source)) return UnknownField{std::string(field.name)};
    if (field.name == "args" && !is_syscall) layout.arguments = kMaxSyscallArguments;
    if (field.name == program.period_field) layout.period_word = source->byte_offset / 8;
    if (field.bytes == 8 && !field.is_array) alignment = 8;
  }
  if (layout.fields_end == 0) return UnknownField{"common_type"};
  layout.struct_bytes = format::round_up(layout.fields_end, alignment);
  pad_to(layout, layout.fields_end);
  return layout;
}

}  // namespace collect::bpf
