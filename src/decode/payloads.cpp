#include "decode/payloads.h"

extern "C" {
#include <event-parse.h>
}

#include <algorithm>
#include <optional>

#include "format/decoder.h"

namespace collect::decode {
namespace {

/// TEP_FIELD_IS_RELATIVE, which older releases of the library lack.
constexpr unsigned long kRelative = 256;

/// The bytes of a field, wherever they are; nothing if they are not all in `raw`.
std::optional<format::Bytes> bytes_of(const tep_format_field& field, format::Bytes raw) {
  format::Decoder in(raw);
  in.bytes(static_cast<unsigned>(field.offset));
  format::Bytes bytes = field.size == 0 ? in.rest() : in.bytes(static_cast<unsigned>(field.size));
  if (!in.overrun() && (field.flags & TEP_FIELD_IS_DYNAMIC)) {
    const std::uint32_t place = format::Decoder(bytes).u32();
    if (!(field.flags & kRelative)) in = format::Decoder(raw);
    in.bytes(place & 0xffff);
    bytes = in.bytes(place >> 16);
  }
  return in.overrun() ? std::nullopt : std::optional(bytes);
}

template <class Wide, class... Narrow>
std::optional<Wide> widen(format::Bytes bytes) {
  std::optional<Wide> value;
  ((bytes.size() == sizeof(Narrow) ? void(value = format::load<Narrow>(bytes.data())) : void()),
   ...);
  return value;
}

template <class Wide, class... Narrow>
Payloads::Value numbers(const tep_format_field& field, format::Bytes bytes) {
  const bool array = (field.flags & TEP_FIELD_IS_ARRAY) != 0;
  if (const auto single = array ? std::nullopt : widen<Wide, Narrow...>(bytes)) return *single;
  const std::size_t size =
      array && ((field.elementsize == sizeof(Narrow)) || ...) ? field.elementsize : 1;
  std::vector<Wide> all;
  for (; bytes.size() >= size; bytes = bytes.subspan(size)) {
    all.push_back(widen<Wide, Narrow...>(bytes.first(size)).value_or(0));
  }
  return all;
}

}  // namespace

Payloads::Payloads(const format::TracingData& tracing)
    : tep_(::tep_alloc(), ::tep_free), line_(std::make_unique<trace_seq>()) {
  if (!tep_) throw std::bad_alloc();
  ::trace_seq_init(line_.get());
  ::tep_set_loglevel(TEP_LOG_NONE);
  ::tep_set_long_size(tep_.get(), tracing.long_bytes == 4 ? 4 : 8);
  ::tep_set_file_bigendian(tep_.get(),
                           ::tep_is_bigendian() != 0 ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
  if (!tracing.printk_formats.empty())
    ::tep_parse_printk_formats(tep_.get(), tracing.printk_formats.c_str());
  for (const auto& [system, formats] : tracing.formats) {
    for (const std::string& text : formats)
      ::tep_parse_event(tep_.get(), text.data(), text.size(), system.c_str());
  }
}

Payloads::~Payloads() { ::trace_seq_destroy(line_.get()); }

tep_event* Payloads::checked(std::uint64_t tracepoint_id, format::Bytes raw) const {
  // A payload starts with its tracepoint's id, by which the library looks the format up again.
  if (format::Decoder(raw).take<std::uint16_t>() != tracepoint_id) return nullptr;
  tep_event* event = ::tep_find_event(tep_.get(), static_cast<int>(tracepoint_id));
  if (event == nullptr) return nullptr;
  for (const tep_format_field* field : {event->format.common_fields, event->format.fields}) {
    for (; field != nullptr; field = field->next) {
      if (!bytes_of(*field, raw)) return nullptr;
    }
  }
  return event;
}

std::string_view Payloads::text(std::uint64_t tracepoint_id, format::Bytes raw) {
  constexpr std::size_t kPadding = 64;
  if (checked(tracepoint_id, raw) == nullptr)
    return raw.empty() ? "" : "[the payload does not match its format]";
  padded_.assign(raw.begin(), raw.end());
  padded_.resize(raw.size() + kPadding);
  tep_record record{};
  record.data = padded_.data();
  record.size = static_cast<int>(raw.size());
  ::trace_seq_reset(line_.get());
  ::tep_print_event(tep_.get(), line_.get(), &record, "%s", TEP_PRINT_INFO);
  return {line_->buffer, line_->len};
}

std::vector<Payloads::Field> Payloads::fields(std::uint64_t tracepoint_id,
                                              format::Bytes raw) const {
  std::vector<Field> all;
  const tep_event* event = checked(tracepoint_id, raw);
  for (const tep_format_field* field = event != nullptr ? event->format.fields : nullptr;
       field != nullptr; field = field->next) {
    const format::Bytes bytes = bytes_of(*field, raw).value_or(format::Bytes{});
    Value& value = all.emplace_back(Field{field->name, {}}).value;
    // The library calls any array of bytes a string, addresses and hashes too.
    if ((field->flags & TEP_FIELD_IS_STRING) &&
        std::string_view(field->type).find("char") != std::string_view::npos &&
        !std::string_view(field->type).starts_with("unsigned")) {
      value = format::Decoder(bytes).text();
    } else if (field->flags & TEP_FIELD_IS_SIGNED) {
      value = numbers<std::int64_t, std::int8_t, std::int16_t, std::int32_t, std::int64_t>(*field,
                                                                                           bytes);
    } else {
      value = numbers<std::uint64_t, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(
          *field, bytes);
    }
  }
  return all;
}

}  // namespace collect::decode
