#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "format/metadata.h"

struct tep_handle;
struct tep_event;
struct trace_seq;

namespace collect::decode {

/// Decodes tracepoints' payloads with libtraceevent.
class Payloads {
 public:
  using Value = std::variant<std::int64_t, std::uint64_t, std::string, std::vector<std::int64_t>,
                             std::vector<std::uint64_t>>;
  struct Field {
    std::string_view name;
    Value value;
  };

  explicit Payloads(const format::TracingData& tracing);
  Payloads(const Payloads&) = delete;
  Payloads& operator=(const Payloads&) = delete;
  ~Payloads();

  /// As the tracepoint's own format prints it. Valid until the next call.
  std::string_view text(std::uint64_t tracepoint_id, format::Bytes raw);
  /// Without the fields that all tracepoints have. Empty if it cannot be decoded.
  std::vector<Field> fields(std::uint64_t tracepoint_id, format::Bytes raw) const;

 private:
  /// Null unless the tracepoint is known and all its fields lie within `raw`.
  [[nodiscard]] tep_event* checked(std::uint64_t tracepoint_id, format::Bytes raw) const;

  std::unique_ptr<tep_handle, void (*)(tep_handle*)> tep_;
  std::unique_ptr<trace_seq> line_;
  /// The library takes strings to end in a NUL, so it gets a copy with zeros after it.
  format::Buffer padded_;
};

}  // namespace collect::decode
