#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "commands/subcommands.h"
#include "export/csv/sample_rows.h"
#include "export/perfetto/trace_writer.h"
#include "export/pprof/profile_builder.h"
#include "export/text/report_notes.h"
#include "flags/filter_flags.h"
#include "os/output_closed.h"
#include "os/text.h"
#include "ui/console.h"
#include "ui/document_file.h"
#include "ui/read_profile.h"
#include "ui/replay.h"

namespace collect::tool {
namespace {

struct ExportFormat;

struct ExportRequest {
  Input input;
  const ExportFormat* format = nullptr;
  std::optional<std::string> output;
  Words events;
  FilterFlags filters;
  symbols::SymbolOptions symbols;
  pprof::LabelOptions labels;
  bool quiet = false;
};

/// One run of the command, which a format's function reads with its own visitor.
class Export {
 public:
  Export(const ExportRequest& asked, const std::string& example)
      : request(asked),
        file(asked.output.value(), asked.input.paths(), {"-o", example}),
        filter(asked.filters.filter(asked.input)),
        recording(asked.input.open()) {}

  /// Returns what the recording lacks, as a note; empty if it lacks nothing.
  std::string read(decode::RecordVisitor& visitor,
                   const decode::SampleFilter& decoder_filter = {}) {
    decode::RecordDecoder decoder(visitor, decoder_filter);
    // A progress bar would get in among the rows.
    const bool shares_terminal = request.output == "-" && ::isatty(STDOUT_FILENO) != 0;
    warn(shares_terminal ? reading_warnings(recording, recording.replay(decoder), decoder)
                         : replay_with_progress(recording, decoder));
    std::string loss = text::loss_note(decoder.totals().all(), recording.finished());
    warn({loss});
    return loss;
  }
  auto writer() {
    return [this](std::string_view piece) { file.append(piece); };
  }
  void warn(const Words& texts) { warnings.insert(warnings.end(), texts.begin(), texts.end()); }
  void warn_if_empty(bool is_empty) {
    const bool is_narrowed = !request.filters.given().empty() || !request.events.empty();
    if (is_empty)
      warn({is_narrowed ? "no sample passes the filters" : "the recording has no samples"});
  }

  const ExportRequest& request;
  DocumentFile file;
  decode::SampleFilter filter;
  perfdata::Recording recording;
  Words warnings;
  Words notes;
};

void export_perfetto(Export& run) {
  // The engine in Perfetto's UI has at most 4 GiB, and often only 2.
  constexpr std::uint64_t kMostEvents = 5'000'000;
  constexpr std::uint64_t kMostBytes = std::uint64_t{512} << 20;
  symbols::Symbolizer symbolizer(run.request.symbols);
  perfetto::TraceWriter writer(run.writer(), symbolizer, {run.filter, run.request.events});
  run.read(writer);
  const perfetto::TraceWriter::Outcome& outcome = writer.outcome();
  run.warn(symbolizer.warnings());
  run.warn_if_empty(outcome.events == 0 && outcome.samples_without_time == 0);
  if (outcome.samples_without_time != 0)
    run.warn(
        {text::count_of(outcome.samples_without_time, "sample") + " left out for lack of a time"});
  if (outcome.switches_without_cpu != 0) {
    run.warn(
        {"the switches do not say which CPU they are from, so the trace has no thread states; "
         "record with --sample-cpu"});
  }
  if (outcome.from_pid_namespace) {
    run.warn(
        {"the recording was made in a PID namespace, so the scheduler's events have other "
         "thread numbers than the rest; record from outside the container"});
  }
  if (outcome.events > kMostEvents || run.file.size() > kMostBytes) {
    run.warn(
        {fmt::format("a trace of {} in {} may be too large for Perfetto's UI; export a part "
                     "of it with --time or --pid",
                     text::count_of(outcome.events, "event"), os::format_bytes(run.file.size()))});
  }
  if (outcome.runtime_samples != 0) {
    run.notes.push_back(text::count_of(outcome.runtime_samples, "sample") +
                        " of sched_stat_runtime left out, since the switches give the same times; "
                        "-e '*' keeps them");
  }
}

void export_pprof(Export& run) {
  const ExportRequest& request = run.request;
  pprof::ProfileBuilder builder({run.filter, request.events, request.symbols, request.labels});
  const std::string loss = run.read(builder);
  run.warn(builder.symbolizer().warnings());
  run.warn_if_empty(builder.empty());
  run.file.append(builder.gzipped(loss.empty() ? Words{} : Words{loss}));
}

void export_csv(Export& run) {
  symbols::Symbolizer symbolizer(run.request.symbols);
  csv::SampleRows rows(run.writer(), symbolizer, run.request.events);
  run.read(rows, run.filter);
  run.warn(symbolizer.warnings());
  run.warn_if_empty(rows.rows() == 0);
}

struct ExportFormat {
  std::string_view name;
  void (*write)(Export&);
  /// The first is that of the default output.
  std::array<std::string_view, 2> suffixes;
};

constexpr std::array kExportFormats = {
    ExportFormat{"perfetto", export_perfetto, {".pftrace", ".perfetto-trace"}},
    ExportFormat{"pprof", export_pprof, {".pb.gz", ".pprof"}},
    ExportFormat{"csv", export_csv, {".csv", ".csv"}},
};
constexpr const char* kNameAFormat = "give --to perfetto, pprof or csv";

const ExportFormat* parse_export_format(const std::string& text) {
  const auto* found =
      std::ranges::find(kExportFormats, os::lower_case(os::trim(text)), &ExportFormat::name);
  if (found == kExportFormats.end())
    throw UsageError("unknown format " + os::quote(text), kNameAFormat);
  return found;
}

const ExportFormat* export_format_by_suffix(const std::string& path) {
  const std::string lower = os::lower_case(path);
  for (const ExportFormat& format : kExportFormats) {
    for (const std::string_view suffix : format.suffixes) {
      if (lower.ends_with(suffix)) return &format;
    }
  }
  throw UsageError("`collect export` needs a format", kNameAFormat);
}

void add_label_flags(Flags& flags, pprof::LabelOptions& labels) {
  const std::string keys = os::join(Words(pprof::kLabelKeys.begin(), pprof::kLabelKeys.end()), ",");
  flags.group("For pprof");
  flags.option("--label", "KEY=VALUE", "Give every sample this label; may be given several times",
               [&labels](const std::string& text) {
                 const std::size_t sign = std::min(text.find('='), text.size());
                 const std::string_view key = os::trim(std::string_view(text).substr(0, sign));
                 const std::string_view value =
                     os::trim(std::string_view(text).substr(std::min(sign + 1, text.size())));
                 if (key.empty() || value.empty())
                   throw UsageError(os::quote(text) + " is not a label", "write KEY=VALUE");
                 labels.added[std::string(key)] = value;
               });
  flags.option("--omit-labels", "KEYS", "Leave these out, of " + keys,
               [&labels, keys](const std::string& text) {
                 for (const std::string_view item : os::split_list(text)) {
                   const std::string key = os::lower_case(item);
                   if (std::ranges::count(pprof::kLabelKeys, key) == 0)
                     throw UsageError("unknown label " + os::quote(item), "the labels are " + keys);
                   labels.omitted.insert(key);
                 }
               });
}

/// Returns false if it has printed the help instead.
bool parse_export(const Words& words, ExportRequest& request) {
  Flags flags("export --to FORMAT [OPTIONS] [FILE...]",
              "Convert a recording for Perfetto's timeline, for pprof, or to a table.");
  flags.option("--to", "FORMAT", "perfetto, pprof or csv (default: by the suffix of -o)",
               [&](const std::string& text) { request.format = parse_export_format(text); });
  request.input.add_flags(flags, Input::Files::several);
  flags.option("-o,--output", "FILE",
               "Default: the input with .pftrace, .pb.gz or .csv added; - is standard output",
               [&](const std::string& text) { request.output = text; });
  flags.flag("-q,--quiet", "Print only errors", request.quiet);
  flags.group("Samples");
  flags.option("-e,--event", "EVENT", "Only this event; may be given several times",
               [&](const std::string& text) { request.events.push_back(text); });
  request.filters.add_to(flags);
  add_label_flags(flags, request.labels);
  add_symbol_flags(flags, request.symbols);
  flags.remove("--max-stack");
  flags.refuse("--max-stack", "the kind of a wait is judged by its whole stack");
  if (!request.input.parse(flags, words)) return false;

  if (request.format == nullptr)
    request.format = export_format_by_suffix(request.output.value_or(""));
  const ExportFormat& format = *request.format;
  if (format.write != export_pprof &&
      !(request.labels.added.empty() && request.labels.omitted.empty())) {
    throw UsageError("only pprof has labels",
                     "leave out --label and --omit-labels, or give --to pprof");
  }
  if (!request.output) {
    const std::string& path = request.input.path;
    // Beside a series, such a name would be taken for one of its files.
    if (path == "-" || !request.input.more_paths.empty())
      throw UsageError("the export needs a name", "give one with -o");
    request.output =
        path.substr(0, path.find_last_not_of('/') + 1) + std::string(format.suffixes[0]);
  }
  if (request.output == "-" && format.write != export_csv && ::isatty(STDOUT_FILENO) != 0)
    throw UsageError("this format is not text", "give -o a file's name, or pipe it");
  return true;
}

}  // namespace

int export_recording(const Words& words) {
  ExportRequest request;
  if (!parse_export(words, request)) return 0;
  Export run(request, "profile" + std::string(request.format->suffixes[0]));
  try {
    request.format->write(run);
  } catch (const os::OutputClosed&) {
    // A reader such as `head` has left.
    return 0;
  }
  run.file.publish();
  if (request.quiet) return 0;
  Console().warn(run.warnings);
  Console console;
  for (const std::string& note : run.notes) console.note(note);
  if (request.output != "-") {
    console.note(fmt::format("wrote {} ({})", os::printable(request.output.value()),
                             os::format_bytes(run.file.size())));
  }
  return 0;
}

}  // namespace collect::tool
