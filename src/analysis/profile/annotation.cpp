#include "analysis/profile/annotation.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "symbols/binary.h"
#include "symbols/demangle.h"

namespace collect::analysis {
namespace {

/// What makes two functions the same one in the source. A name counts only where the debug
/// information does not say where the function is defined.
using SourceFunction = std::pair<symbols::SourceLine, std::string_view>;

std::string_view last_scope(std::string_view name) { return name.substr(name.rfind(':') + 1); }

AnnotatedLine& find_or_add_line(std::vector<AnnotatedLine>& lines, symbols::SourceLine line,
                                std::string_view function) {
  const auto key = [](const AnnotatedLine& each) {
    return std::pair(each.line, std::string_view(each.function));
  };
  const auto at = std::ranges::lower_bound(lines, std::pair(line, function), {}, key);
  if (at != lines.end() && key(*at) == std::pair(line, function)) return *at;
  return *lines.insert(at, {line, std::string(function)});
}

}  // namespace

/// Collects one `Annotation`.
class Annotator::Builder {
 public:
  Builder(Annotator& annotator, SourceFunction function)
      : annotator_(annotator), function_(std::move(function)) {}

  static SourceFunction identity(const Scope& scope) {
    if (scope.definition.line != 0) return {scope.definition, ""};
    return {{}, scope.name};
  }

  /// `scopes` ends with the annotated function's.
  void add(const Profile::Entry& entry, bool is_self, const symbols::Frame& frame,
           std::span<const Scope> scopes) {
    const Scope& own = scopes.back();
    if (done_.names.empty()) done_.dso = annotator_.symbolizer_.function(frame.function).dso;
    done_.names.emplace(own.name);
    done_.cost.add(entry, is_self);
    if (done_.first_line.file.empty()) {
      done_.first_line = own.definition.line != 0 ? own.definition : own.line;
    }
    std::vector<AnnotatedLine>* lines = &done_.lines;
    for (std::size_t depth = scopes.size(); depth-- > 0;) {
      const Scope& scope = scopes[depth];
      AnnotatedLine& line = find_or_add_line(*lines, scope.line, &scope == &own ? "" : scope.name);
      line.cost.add(entry, is_self);
      lines = &line.inlined;
    }

    const auto [binary, address] = annotator_.symbolizer_.code(frame.code);
    const auto symbol = binary != nullptr ? binary->symbol_at(address) : std::nullopt;
    Piece& piece = pieces_[{frame.function, symbol ? symbol->address : 0}];
    if (symbol) piece.start = {binary, symbol->address};
    if (symbol) piece.end = symbol->address + symbol->size;
    if (is_self && symbol) piece.known_starts.insert(address);
    piece.costs[symbol ? address - symbol->address : frame.offset].add(entry, is_self);
  }

  Annotation finish(bool with_instructions) && {
    for (const AnnotatedLine& line : done_.lines) extend_to(line.line);
    for (auto& [key, piece] : pieces_) {
      if (piece.start.binary != nullptr) read_rows(key.first, piece);
      if (with_instructions || done_.first_line.file.empty()) add_code(key.first, piece);
    }
    return std::move(done_);
  }

 private:
  /// One symbol that holds code of the function.
  struct Piece {
    symbols::CodeAddress start;
    std::uint64_t end = 0;
    std::set<std::uint64_t> known_starts;
    /// By the offset in the symbol.
    std::map<std::uint64_t, Cost> costs;
  };

  /// As far as the annotated function's own. Empty if the instruction is not in that function.
  Scopes scopes_at(symbols::CodeAddress code, symbols::FunctionId host) {
    Scopes scopes =
        annotator_.scopes_of(annotator_.profile_.sites()->lines().scopes_at(code), host);
    while (!scopes.empty() && identity(scopes.back()) != function_) scopes.pop_back();
    return scopes;
  }

  void extend_to(symbols::SourceLine line) {
    if (line.file != done_.first_line.file || line.line == 0) return;
    if (done_.first_line.line == 0 || line.line < done_.first_line.line) done_.first_line = line;
    done_.last_line = std::max(done_.last_line, line.line);
  }

  /// Nothing says where a function ends in its file, except the last line that has code.
  void read_rows(symbols::FunctionId host, Piece& piece) {
    struct stat status {};
    if (::fstat(piece.start.binary->files().code.fd(), &status) == 0) done_.built = status.st_mtime;
    symbols::SourceLines& lines = annotator_.profile_.sites()->lines();
    for (const std::uint64_t row : lines.row_addresses(piece.start, piece.end)) {
      piece.known_starts.insert(row);
      const Scopes scopes = scopes_at({piece.start.binary, row}, host);
      // Compilers leave stray rows of earlier functions, which they inlined without saying so.
      if (!scopes.empty() && scopes.back().line >= function_.first) extend_to(scopes.back().line);
    }
  }

  void add_code(symbols::FunctionId host, const Piece& piece) {
    AnnotatedCode code{annotator_.symbolizer_.function(host).name};
    std::vector<symbols::Instruction> decoded;
    if (piece.start.binary != nullptr) {
      decoded = symbols::disassemble(piece.start, piece.end, piece.known_starts);
    }
    code.is_decoded = !decoded.empty();
    for (symbols::Instruction& instruction : decoded) {
      AnnotatedInstruction row{std::move(instruction)};
      const std::uint64_t offset = row.instruction.address - piece.start.link_address;
      for (auto cost = piece.costs.lower_bound(offset);
           cost != piece.costs.end() && cost->first < offset + row.instruction.size; ++cost) {
        row.cost.self += cost->second.self;
        row.cost.total += cost->second.total;
      }
      const Scopes scopes = scopes_at({piece.start.binary, row.instruction.address}, host);
      const bool is_host = done_.names.contains(code.symbol);
      if (scopes.empty() && !is_host && row.cost.total.samples == 0) continue;
      if (!scopes.empty()) row.line = scopes.back().line;
      if (scopes.size() > 1) row.inlined_line = scopes.front().line;
      if (row.instruction.target)
        row.target = name_at(*piece.start.binary, *row.instruction.target);
      code.instructions.push_back(std::move(row));
    }
    if (!code.is_decoded) {
      for (const auto& [offset, cost] : piece.costs)
        code.instructions.push_back({{offset, 0, ""}, cost});
    }
    done_.code.push_back(std::move(code));
  }

  std::string name_at(symbols::Binary& binary, std::uint64_t address) {
    const auto symbol = binary.symbol_at(address);
    if (!symbol) return {};
    const std::string name(annotator_.shown_name(symbol->name));
    return address == symbol->address ? name
                                      : fmt::format("{}+{:#x}", name, address - symbol->address);
  }

  Annotator& annotator_;
  SourceFunction function_;
  Annotation done_;
  /// By the function that the symbol names, and the symbol's address.
  std::map<std::pair<symbols::FunctionId, std::uint64_t>, Piece> pieces_;
};

Annotator::Annotator(const Profile& profile, const symbols::Symbolizer& symbolizer, bool demangle)
    : profile_(profile), symbolizer_(symbolizer), demangle_(demangle) {
  const CallSites& sites = *profile.sites();
  scopes_.resize(sites.size());
  for (std::uint32_t site = 0; site < sites.size(); ++site) {
    const symbols::Frame& frame = sites.frame(site);
    if (!frame.inlined)
      scopes_[site] = scopes_of(sites.lines().scopes_at(frame.code), frame.function);
  }
}

std::string_view Annotator::shown_name(std::string_view symbol) {
  if (!demangle_) return symbol;
  const auto [known, is_new] = demangled_.try_emplace(symbol);
  if (is_new) known->second = symbols::demangle(symbol);
  return known->second;
}

Annotator::Scopes Annotator::scopes_of(std::span<const symbols::SourceScope> source,
                                       symbols::FunctionId host) {
  Scopes scopes;
  for (const symbols::SourceScope& scope : source) {
    scopes.push_back({shown_name(scope.inlined), scope.line, scope.definition});
  }
  if (scopes.empty()) scopes.emplace_back();
  scopes.back().name = symbolizer_.function(host).name;
  return scopes;
}

std::set<std::string_view> Annotator::names() const {
  std::set<std::string_view> names;
  for (const Scopes& scopes : scopes_) {
    for (const Scope& scope : scopes) names.insert(scope.name);
  }
  return names;
}

std::vector<Annotation> Annotator::annotate(const std::set<std::string_view>& wanted,
                                            std::size_t event, bool with_instructions) {
  // Debug information gives a static function's inlined copies no scopes, but its symbol has them.
  std::map<symbols::SourceLine, std::string_view> endings;
  for (const Scopes& scopes : scopes_) {
    for (const Scope& scope : scopes) {
      if (wanted.contains(scope.name)) endings.emplace(scope.definition, last_scope(scope.name));
    }
  }
  const auto is_wanted = [&](const Scope& scope) {
    const auto same = scope.definition.line != 0 ? endings.find(scope.definition) : endings.end();
    return wanted.contains(scope.name) ||
           (same != endings.end() && last_scope(scope.name) == same->second &&
            scope.name.find('<') == std::string_view::npos);
  };
  // For each site, how many of its scopes there are up to the outermost that is wanted.
  std::vector<std::size_t> counts;
  for (const Scopes& scopes : scopes_) {
    const auto outermost = std::find_if(scopes.rbegin(), scopes.rend(), is_wanted);
    counts.push_back(static_cast<std::size_t>(scopes.rend() - outermost));
  }

  std::map<std::pair<std::string_view, SourceFunction>, Builder> builders;
  for (const Profile::Entry& entry : profile_.entries()) {
    if (profile_.origin(entry.origin).event != event) continue;
    const SequenceTable::Sequence stack = profile_.stack(entry.stack);
    for (const std::uint32_t& word : stack) {
      const Call call{word};
      const auto scopes = std::span(scopes_[call.site()]).first(counts[call.site()]);
      if (scopes.empty()) continue;
      const SourceFunction function = Builder::identity(scopes.back());
      builders.try_emplace({profile_.function(call).dso, function}, *this, function)
          .first->second.add(entry, &word == &stack.back(), profile_.sites()->frame(call.site()),
                             scopes);
    }
  }

  std::vector<Annotation> annotations;
  annotations.reserve(builders.size());
  for (auto& [key, builder] : builders) {
    annotations.push_back(std::move(builder).finish(with_instructions));
  }
  std::ranges::stable_sort(annotations, std::greater(), [](const Annotation& each) {
    return std::pair(each.cost.self.period, each.cost.total.period);
  });
  return annotations;
}

}  // namespace collect::analysis
