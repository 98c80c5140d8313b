#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "export/text/print_format.h"
#include "export/text/text_out.h"
#include "export/text/traceevent_printer.h"

namespace collect::text {

/// Prints the payloads of one tracepoint as its "print fmt" says, exactly as libtraceevent does.
///
/// The library interprets the format anew for each payload, which takes ten times as long as the
/// rest of a row. So a format is turned into steps where that is simple: a field is printed
/// directly, and an expression of one field, such as sched_switch's state, is left to the library
/// once for each value. Any other format goes to the library whole.
class PayloadPrinter {
 public:
  /// `tracing` and `scratch` must outlive this. `scratch` is as for `TraceeventPrinter::print`.
  PayloadPrinter(const decode::TracepointFormat& layout, const format::TracingData& tracing,
                 format::Buffer& scratch);

  /// False, with nothing printed, if the payload does not match the format.
  bool print(format::Bytes payload, TextOut& out, const KernelNames* names = nullptr);
  [[nodiscard]] bool has_steps() const { return has_steps_; }

 private:
  /// Literal text, and then one conversion.
  struct Step {
    enum class Kind { none, text, signed_decimal, decimal, hex, expression };
    RepeatedText literal{};
    Kind kind = Kind::none;
    const decode::TracepointField* field = nullptr;
    /// Of the number in the payload.
    std::uint32_t offset = 0;
    std::uint32_t size = 0;
    /// Whether printf takes 64 bits of it, or 32.
    bool wide = false;
    int width = 0;
    char fill = ' ';
    /// For an expression: its printer, and the printable text for each value so far.
    std::unique_ptr<TraceeventPrinter> library{};
    std::unordered_map<std::uint64_t, RepeatedText> texts{};
    const std::pair<const std::uint64_t, RepeatedText>* last_text = nullptr;
  };

  bool make_steps(const PrintFormat& parsed, const format::TracingData& tracing);
  bool make_direct(Step& step, std::string_view conversion,
                   std::span<const std::string_view> argument) const;
  bool make_expression(Step& step, std::string_view conversion,
                       std::span<const std::string_view> argument,
                       const format::TracingData& tracing) const;
  [[nodiscard]] bool matches(format::Bytes payload) const;
  void print_expression(Step& step, std::uint64_t value, format::Bytes payload, TextOut& out);
  void print_step(Step& step, format::Bytes payload, TextOut& out);

  const decode::TracepointFormat layout_;
  format::Buffer& scratch_;
  std::optional<PrintFormat> parsed_;
  TraceeventPrinter whole_;
  /// Where the fields end, if none has data elsewhere.
  std::optional<std::uint64_t> fixed_size_;
  std::vector<Step> steps_;
  bool has_steps_ = false;
};

}  // namespace collect::text
