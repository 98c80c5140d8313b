#include "decode/payloads.h"

#include "format/decoder.h"

namespace collect::decode {
namespace {

/// The integer among `Narrow` that is as long as `bytes`, if there is one.
template <class Wide, class... Narrow>
std::optional<Wide> widen(format::Bytes bytes) {
  std::optional<Wide> value;
  ((bytes.size() == sizeof(Narrow) ? void(value = format::load<Narrow>(bytes.data())) : void()),
   ...);
  return value;
}

/// What is neither an integer nor an array of known integers becomes an array of bytes.
template <class Wide, class... Narrow>
Payloads::Value numbers(const TracepointField& field, format::Bytes bytes) {
  if (const auto single = field.is_array ? std::nullopt : widen<Wide, Narrow...>(bytes))
    return *single;
  const std::size_t size =
      field.is_array && ((field.element_size == sizeof(Narrow)) || ...) ? field.element_size : 1;
  std::vector<Wide> all;
  for (; bytes.size() >= size; bytes = bytes.subspan(size)) {
    all.push_back(widen<Wide, Narrow...>(bytes.first(size)).value_or(0));
  }
  return all;
}

Payloads::Value value_of(const TracepointField& field, format::Bytes bytes) {
  if (field.is_text) return format::Decoder(bytes).text();
  if (field.is_signed) {
    return numbers<std::int64_t, std::int8_t, std::int16_t, std::int32_t, std::int64_t>(field,
                                                                                        bytes);
  }
  return numbers<std::uint64_t, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(field,
                                                                                           bytes);
}

}  // namespace

Payloads::Payloads(const format::TracingData& tracing) {
  for (const auto& [system, texts] : tracing.formats) {
    for (const std::string& text : texts) {
      if (auto parsed = TracepointFormat::parse(text, tracing.long_bytes == 4 ? 4 : 8)) {
        parsed->system = system;
        const std::uint64_t id = parsed->id;
        formats_.try_emplace(id, std::move(*parsed));
      }
    }
  }
}

const TracepointFormat* Payloads::format_of(std::uint64_t tracepoint_id) const {
  const auto found = formats_.find(tracepoint_id);
  return found == formats_.end() ? nullptr : &found->second;
}

std::vector<Payloads::Field> Payloads::fields(std::uint64_t tracepoint_id,
                                              format::Bytes raw) const {
  std::vector<Field> all;
  const TracepointFormat* layout = format_of(tracepoint_id);
  if (layout == nullptr || !layout->matches(raw)) return all;
  for (const TracepointField& field : layout->fields) {
    if (field.is_common) continue;
    all.push_back({field.name, value_of(field, field.bytes_in(raw).value_or(format::Bytes{}))});
  }
  return all;
}

}  // namespace collect::decode
