#include "export/text/annotation_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "export/text/report_notes.h"
#include "os/text.h"
#include "symbols/brief_name.h"

namespace collect::text {
namespace {

using analysis::AnnotatedLine;

std::string expand_tabs(std::string_view text) {
  constexpr std::size_t kTabWidth = 8;
  std::string expanded;
  for (const char letter : text) {
    expanded.append(letter == '\t' ? kTabWidth - expanded.size() % kTabWidth : 1,
                    letter == '\t' ? ' ' : letter);
  }
  return expanded;
}

class AnnotationPrinter {
 public:
  AnnotationPrinter(TextOut& out, const analysis::Annotation& annotation,
                    symbols::SourceFiles& files, const AnnotationStyle& style)
      : out_(out), annotation_(annotation), files_(files), style_(style) {}

  void print_title(std::string_view event, analysis::Tally whole) {
    const auto& [self, total, last_entry] = annotation_.cost;
    out_.outside(shown(*annotation_.names.begin()));
    if (annotation_.names.size() > 1)
      out_ << fmt::format(" and {} more", annotation_.names.size() - 1);
    (out_ << " in ").outside(annotation_.dso.substr(annotation_.dso.rfind('/') + 1));
    (out_ << ": " << count_of(self.samples, "sample") << " of ").outside(event);
    out_ << fmt::format(", {:.2f}% self", analysis::percent(self.period, whole.period));
    if (style_.totals)
      out_ << fmt::format(", {:.2f}% total", analysis::percent(total.period, whole.period));
    out_.end_row();
  }

  void print_source() {
    const std::string_view file = annotation_.first_line.file;
    const std::uint32_t first = annotation_.first_line.line;
    const symbols::SourceFiles::File* source = files_.find(file);
    print_heading("Line", kLineWidth, source != nullptr ? source->path : file);
    const std::uint64_t context = source != nullptr ? style_.context : 0;
    std::uint64_t next = first;
    // Prints the lines before `end` that are near samples, or that start the function.
    const auto print_cold = [&](std::uint64_t end, bool is_last) {
      if (source == nullptr) return;
      end = std::min<std::uint64_t>(end, source->lines.size() + 1);
      const std::uint64_t gap_start =
          next + (next == first ? std::max<std::uint64_t>(context, 1) : context);
      const std::uint64_t gap_end = end - std::min(end, is_last ? 0 : context);
      for (; next < end; ++next) {
        if (next == gap_start && gap_end > gap_start + 1) {
          print_cost({}).padded("...", kLineWidth).end_row();
          next = gap_end - 1;
        } else {
          print_line({{file, static_cast<std::uint32_t>(next)}});
        }
      }
    };
    const auto is_within = [&](const AnnotatedLine& line) {
      return line.line.file == annotation_.first_line.file && line.line.line != 0;
    };
    for (const AnnotatedLine& line : annotation_.lines) {
      if (!is_within(line)) continue;
      print_cold(line.line.line, false);
      print_line(line);
      next = line.line.line + std::uint64_t{1};
    }
    print_cold(annotation_.last_line + std::uint64_t{1}, true);
    for (const AnnotatedLine& line : annotation_.lines) {
      if (is_within(line)) continue;
      (print_cost(line.cost).padded("-", kLineWidth) << "  ").outside(quoted(line.line)).end_row();
      print_inlined(line, 1);
    }
  }

  void print_code(const analysis::AnnotatedCode& code) {
    print_heading(code.is_decoded ? "Address" : "Offset", kAddressWidth, shown(code.symbol));
    const analysis::AnnotatedInstruction* previous = nullptr;
    for (const analysis::AnnotatedInstruction& row : code.instructions) {
      const symbols::Instruction& instruction = row.instruction;
      const bool follows =
          previous != nullptr &&
          previous->instruction.address + previous->instruction.size == instruction.address;
      if (previous != nullptr && !follows && code.is_decoded)
        print_cost({}).padded("...", kAddressWidth).end_row();
      const bool same_line = follows && previous->line == row.line;
      if (!same_line) print_comment(row.line, "  ; ");
      if (!same_line || previous->inlined_line != row.inlined_line) {
        const bool is_back = same_line && row.inlined_line.file.empty();
        is_back ? print_comment(row.line, "  ; ")
                : print_comment(row.inlined_line, "  ;   inlined ");
      }
      print_cost(row.cost).hex(instruction.address, kAddressWidth);
      if (code.is_decoded) {
        (out_ << "    ")
            .outside(instruction.text.empty()
                         ? "(" + count_of(instruction.size, "byte") + " not decoded)"
                         : instruction.text);
      }
      if (!row.target.empty()) (out_ << " <").outside(shown(row.target)) << '>';
      out_.end_row();
      previous = &row;
    }
  }

 private:
  static constexpr int kLineWidth = 7;
  static constexpr int kAddressWidth = 10;

  [[nodiscard]] std::string shown(const std::string& name) const {
    return style_.brief_names ? symbols::brief_name(name) : name;
  }

  /// Such as "parser.h:12  return *next++;".
  std::string quoted(symbols::SourceLine line) {
    if (line.file.empty()) return "(no line)";
    const std::string_view name = line.file.substr(line.file.rfind('/') + 1);
    if (line.line == 0) return fmt::format("(no line of {})", name);
    const std::string text = expand_tabs(os::trim(files_.text_of(line)));
    return fmt::format("{}:{}{}{}", name, line.line, text.empty() ? "" : "  ", text);
  }

  TextOut& print_columns(std::string_view self, std::string_view total, std::string_view samples) {
    out_.padded(self, 7);
    if (style_.totals) out_.padded(total, 9);
    return out_.padded(samples, 10);
  }

  TextOut& print_cost(const analysis::Cost& cost) {
    const auto share = [](const analysis::Tally& part, const analysis::Tally& whole) {
      return part.samples == 0
                 ? ""
                 : fmt::format("{:.2f}%", analysis::percent(part.period, whole.period));
    };
    return print_columns(share(cost.self, annotation_.cost.self),
                         share(cost.total, annotation_.cost.total),
                         cost.self.samples == 0 ? "" : os::format_count(cost.self.samples));
  }

  void print_heading(std::string_view position, int width, std::string_view subject) {
    out_.end_row();
    (print_columns("Self", "Total", "Samples").padded(position, width) << "  ")
        .outside(subject)
        .end_row();
  }

  void print_line(const AnnotatedLine& line) {
    print_cost(line.cost).number(line.line.line, kLineWidth);
    const std::string text = expand_tabs(files_.text_of(line.line));
    if (!text.empty()) (out_ << "  ").outside(text);
    out_.end_row();
    print_inlined(line, 1);
  }

  /// These shares are parts of the line's, so they stay out of its column.
  void print_inlined(const AnnotatedLine& caller, int depth) {
    std::vector<const AnnotatedLine*> hottest;
    for (const AnnotatedLine& line : caller.inlined) hottest.push_back(&line);
    std::ranges::stable_sort(hottest, std::greater(),
                             [](auto* line) { return line->cost.self.period; });
    for (const AnnotatedLine* line : hottest) {
      const double share = analysis::percent(line->cost.self.period, annotation_.cost.self.period);
      if (share < style_.least_percent || line->cost.self.samples == 0) break;
      print_cost({}).padded("|", kLineWidth).padded(fmt::format("{:.2f}%", share), 7 + 2 * depth);
      (out_ << " in ").outside(symbols::brief_name(line->function)) << "  ";
      out_.outside(quoted(line->line)).end_row();
      print_inlined(*line, depth + 1);
    }
  }

  void print_comment(symbols::SourceLine line, std::string_view start) {
    if (line.file.empty()) return;
    (print_cost({}).padded("", kAddressWidth) << start).outside(quoted(line)).end_row();
  }

  TextOut& out_;
  const analysis::Annotation& annotation_;
  symbols::SourceFiles& files_;
  const AnnotationStyle& style_;
};

}  // namespace

void print_annotation(TextOut& out, const analysis::Annotation& annotation,
                      symbols::SourceFiles& files, const AnnotationStyle& style,
                      std::string_view event, analysis::Tally whole) {
  AnnotationPrinter printer(out, annotation, files, style);
  printer.print_title(event, whole);
  if (!annotation.first_line.file.empty()) printer.print_source();
  for (const analysis::AnnotatedCode& code : annotation.code) printer.print_code(code);
}

}  // namespace collect::text
