#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/bytes.h"

namespace collect::decode {

/// Where one field lies in a tracepoint's payload, and what it holds.
struct TracepointField {
  std::string name;
  std::uint32_t offset = 0;
  /// 0 for an array that takes the rest of the payload.
  std::uint32_t size = 0;
  /// Of an array's elements; 0 if it is not known.
  std::uint32_t element_size = 0;
  bool is_signed = false;
  bool is_array = false;
  bool is_text = false;
  /// `__data_loc` or `__rel_loc`: the field holds the offset and length of its data.
  bool is_dynamic = false;
  /// `__rel_loc`: that offset counts from the field's end.
  bool is_relative = false;
  /// One of the fields that every tracepoint starts with.
  bool is_common = false;

  /// Nothing if the data does not lie within the payload.
  [[nodiscard]] std::optional<format::Bytes> bytes_in(format::Bytes payload) const {
    if (offset > payload.size() || size > payload.size() - offset) return std::nullopt;
    if (is_dynamic) return dynamic_bytes_in(payload);
    return size == 0 ? payload.subspan(offset) : payload.subspan(offset, size);
  }

 private:
  [[nodiscard]] std::optional<format::Bytes> dynamic_bytes_in(format::Bytes payload) const;
};

/// A tracefs `format` file. It comes from a recording, so it may hold anything.
///
/// libtraceevent also reads these files, but its parser crashes on damaged ones and keeps its state
/// in global variables. So only the printing of a payload uses it, with formats that passed here.
struct TracepointFormat {
  std::uint64_t id = 0;
  std::vector<TracepointField> fields;
  /// The file up to "print fmt:", and what follows those words.
  std::string layout_text;
  std::string print_format;
  /// Such as "sched". The file itself does not say.
  std::string system{};

  /// Nothing if the id or a field is damaged. `long_bytes` is the recorded machine's.
  static std::optional<TracepointFormat> parse(std::string_view text, unsigned long_bytes);

  [[nodiscard]] const TracepointField* find(std::string_view name) const;
  /// Whether the payload starts with this id, and holds every field.
  [[nodiscard]] bool matches(format::Bytes payload) const;
};

}  // namespace collect::decode
