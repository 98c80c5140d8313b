#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "decode/tracepoint_format.h"
#include "format/metadata.h"

namespace collect::decode {

/// Decodes tracepoints' payloads into typed values, by the formats that a recording carries. It
/// does not change after it is made, so any thread may use it.
class Payloads {
 public:
  using Value = std::variant<std::int64_t, std::uint64_t, std::string, std::vector<std::int64_t>,
                             std::vector<std::uint64_t>>;
  struct Field {
    std::string_view name;
    Value value;
  };

  explicit Payloads(const format::TracingData& tracing);

  /// Null if the recording has no such format, or a damaged one.
  [[nodiscard]] const TracepointFormat* format_of(std::uint64_t tracepoint_id) const;
  /// Without the fields that all tracepoints have. Empty if the payload cannot be decoded.
  [[nodiscard]] std::vector<Field> fields(std::uint64_t tracepoint_id, format::Bytes raw) const;

 private:
  std::map<std::uint64_t, TracepointFormat> formats_;
};

}  // namespace collect::decode
