#include "export/text/payload_printer.h"

#include <algorithm>
#include <cstring>

#include "os/text.h"

namespace collect::text {
namespace {

using Argument = std::span<const std::string_view>;

bool is_integer_size(std::size_t size) { return size == 1 || size == 2 || size == 4 || size == 8; }

/// Without its sign, as libtraceevent reads it.
std::uint64_t load_integer(const std::byte* from, std::size_t size) {
  if (size == 4) return format::load<std::uint32_t>(from);
  if (size == 8) return format::load<std::uint64_t>(from);
  return size == 2 ? format::load<std::uint16_t>(from) : format::load<std::uint8_t>(from);
}

bool has_sane_length(const decode::TracepointField& field, format::Bytes payload) {
  return !is_integer_size(field.size) ||
         load_integer(&payload[field.offset], field.size) <= TraceeventPrinter::kLargestLength;
}

/// The tokens but for parentheses, with a space after each.
std::string shape_of(Argument argument) {
  std::string shape;
  for (const std::string_view token : argument) {
    if (token != "(" && token != ")") (shape += token) += ' ';
  }
  return shape;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

}  // namespace

PayloadPrinter::PayloadPrinter(const decode::TracepointFormat& layout,
                               const format::TracingData& tracing, format::Buffer& scratch)
    : layout_(for_libtraceevent(layout)),
      scratch_(scratch),
      parsed_(PrintFormat::parse(layout_)),
      whole_(layout_, parsed_ ? std::string_view(layout_.print_format) : "", tracing) {
  if (std::ranges::none_of(layout.fields, &decode::TracepointField::is_dynamic)) {
    std::uint64_t end = sizeof(std::uint16_t);
    for (const auto& field : layout.fields) {
      end = std::max(end, std::uint64_t{field.offset} + field.size);
    }
    fixed_size_ = end;
  }
  has_steps_ = parsed_ && whole_.has_print_format() && tracing.long_bytes == 8 &&
               make_steps(*parsed_, tracing);
  if (!has_steps_) steps_.clear();
}

bool PayloadPrinter::make_steps(const PrintFormat& parsed, const format::TracingData& tracing) {
  const PrintFormat::Tokens& first = parsed.arguments[0];
  if (first.size() != 1 || first[0][0] != '"' || !parsed.lengths.empty()) return false;
  std::string_view format = first[0].substr(1, first[0].size() - 2);
  if (format.find('\\') != std::string_view::npos) return false;

  std::size_t next = 1;
  while (!format.empty()) {
    Step& step =
        steps_.emplace_back(Step{RepeatedText(os::printable(format.substr(0, format.find('%'))))});
    if (format.find('%') == std::string_view::npos) break;
    format.remove_prefix(format.find('%'));
    const std::size_t last = format.find_first_not_of("-#0123456789lLzh", 1);
    if (last == std::string_view::npos || next == parsed.arguments.size() ||
        std::string_view("diuxs").find(format[last]) == std::string_view::npos) {
      return false;
    }
    const std::string_view conversion = format.substr(0, last + 1);
    format.remove_prefix(conversion.size());
    const Argument argument = parsed.arguments[next++];
    if (!make_direct(step, conversion, argument) &&
        !make_expression(step, conversion, argument, tracing)) {
      return false;
    }
  }
  return next == parsed.arguments.size();
}

bool PayloadPrinter::make_direct(Step& step, std::string_view conversion, Argument argument) const {
  const auto fields = PrintFormat::fields_in(argument, layout_);
  if (fields.size() != 1) return false;
  const decode::TracepointField& field = *fields[0];
  step.field = &field;
  const std::string whole_shape = shape_of(argument);
  std::string_view shape = whole_shape;
  const std::string member = "REC -> " + field.name + " ";
  if (conversion == "%s") {
    step.kind = Step::Kind::text;
    return field.is_text && shape == (field.is_dynamic ? "__get_str " + field.name + " " : member);
  }

  const char letter = conversion.back();
  conversion = conversion.substr(1, conversion.size() - 2);
  const std::string_view width = conversion.substr(0, conversion.find_first_not_of("0123456789"));
  const std::string_view length = conversion.substr(width.size());
  constexpr int kWidest = 24;
  step.width = width.empty() ? 0 : os::parse_integer<int>(width).value_or(kWidest + 1);
  step.fill = width.starts_with('0') ? '0' : ' ';
  step.wide = length == "l" || length == "ll" || length == "L" || length == "z";
  step.kind = letter == 'x'   ? Step::Kind::hex
              : letter == 'u' ? Step::Kind::decimal
                              : Step::Kind::signed_decimal;
  if (letter == 's' || step.width > kWidest || (!step.wide && !length.empty())) return false;

  const bool cast =
      take_prefix(shape, "unsigned long long ") || take_prefix(shape, "unsigned long ");
  if (field.is_dynamic || !take_prefix(shape, member)) return false;
  step.offset = field.offset;
  step.size = field.size;
  if (field.is_array) {
    // An index is only taken where the library cannot differ on the size of an element.
    if (field.element_size != 8 || !take_prefix(shape, "[ ") || !shape.ends_with(" ] "))
      return false;
    const auto index = os::parse_integer<std::uint32_t>(shape.substr(0, shape.size() - 3));
    if (!index || *index >= field.size / 8) return false;
    step.offset += 8 * *index;
    step.size = 8;
  } else if (!shape.empty()) {
    return false;
  }
  // Releases of the library differ on whether a narrow number keeps its sign when it is widened.
  const bool widens = step.size < (step.wide || cast ? 8 : 4);
  return is_integer_size(step.size) && !(widens && field.is_signed);
}

bool PayloadPrinter::make_expression(Step& step, std::string_view conversion, Argument argument,
                                     const format::TracingData& tracing) const {
  const auto fields = PrintFormat::fields_in(argument, layout_);
  if (fields.empty() || std::ranges::count(fields, fields[0]) != std::ssize(fields)) return false;
  const decode::TracepointField& field = *fields[0];
  if (field.is_array || field.is_dynamic || !is_integer_size(field.size)) return false;

  const std::string_view text(argument.front().begin(), argument.back().end());
  step.kind = Step::Kind::expression;
  step.offset = field.offset;
  step.size = field.size;
  step.library = std::make_unique<TraceeventPrinter>(
      layout_, '"' + std::string(conversion) + "\", " + std::string(text), tracing);
  return step.library->has_print_format();
}

bool PayloadPrinter::matches(format::Bytes payload) const {
  if (!fixed_size_) return layout_.matches(payload);
  return payload.size() >= *fixed_size_ &&
         format::load<std::uint16_t>(payload.data()) == layout_.id;
}

bool PayloadPrinter::print(format::Bytes payload, TextOut& out, const KernelNames* names) {
  if (!whole_.has_fields() || !matches(payload)) return false;
  if (has_steps_) {
    for (Step& step : steps_) print_step(step, payload, out);
    return true;
  }
  const auto sane = [&](const auto* field) { return has_sane_length(*field, payload); };
  if (parsed_ && !std::ranges::all_of(parsed_->lengths, sane)) return false;
  out.outside(whole_.print(payload, scratch_, names));
  return true;
}

inline void PayloadPrinter::print_step(Step& step, format::Bytes payload, TextOut& out) {
  out << step.literal;
  if (step.kind == Step::Kind::none) return;
  if (step.kind == Step::Kind::text) {
    const format::Bytes bytes = step.field->bytes_in(payload).value_or(format::Bytes{});
    const std::string_view text = format::as_text(bytes);
    out.outside_until_nul(text);
    return;
  }
  const std::uint64_t value = load_integer(&payload[step.offset], step.size);
  const std::uint64_t taken = step.wide ? value : static_cast<std::uint32_t>(value);
  if (step.kind == Step::Kind::hex) {
    out.number<16>(taken, step.width, step.fill);
  } else if (step.kind == Step::Kind::decimal) {
    out.number(taken, step.width, step.fill);
  } else if (step.kind == Step::Kind::signed_decimal) {
    const std::int64_t number =
        step.wide ? static_cast<std::int64_t>(value) : static_cast<std::int32_t>(value);
    if (number < 0 && step.fill == '0') {
      (out << '-').number(0 - static_cast<std::uint64_t>(number), std::max(step.width - 1, 0), '0');
    } else {
      out.number(number, step.width, step.fill);
    }
  } else {
    print_expression(step, value, payload, out);
  }
}

void PayloadPrinter::print_expression(Step& step, std::uint64_t value, format::Bytes payload,
                                      TextOut& out) {
  if (step.last_text == nullptr || step.last_text->first != value) {
    auto known = step.texts.find(value);
    if (known == step.texts.end()) {
      constexpr std::size_t kMostRemembered = 1024;
      if (step.texts.size() == kMostRemembered) step.texts.clear();
      known =
          step.texts.emplace(value, os::printable(step.library->print(payload, scratch_))).first;
    }
    step.last_text = &*known;
  }
  out << step.last_text->second;
}

}  // namespace collect::text
