#include "flags/profile_refusals.h"

#include <collect/error.h>

#include "flags/reading_flags.h"
#include "os/text.h"

namespace collect::tool {
namespace {

void refuse_missing(Flags& flags, const std::string& names, const std::string& reason) {
  Flags refused("", "");
  refused.refuse(names, reason);
  flags.refuse_others_of(refused, reason);
}

void refuse_annotation_options(Flags& flags) {
  refuse_missing(flags,
                 "-M,--disassembler-style,--asm-raw,--source,--objdump,--prefix,--prefix-strip,"
                 "--percent-type,--sym-annotate",
                 "this command shows no source or instructions; use `collect annotate`");
}

void refuse_file_options(Flags& flags) {
  refuse_missing(flags, "-m,--modules",
                 "modules always get their names from kallsyms; see --kallsyms");
  refuse_missing(flags, "-D,--dump-raw-trace",
                 "use `collect script -D`, or `collect report --stats`");
  refuse_missing(flags, "--itrace", "collect has no AUX tracing; use perf for such a recording");
}

void accept_ignore_vmlinux(Flags& flags) {
  flags.group("Symbols");
  flags.flag("--ignore-vmlinux", "Name the kernel's code from kallsyms, as always", [] {});
  refuse_missing(flags, "-k", kNoVmlinux);
}

}  // namespace

void add_stdio_color_flag(Flags& flags) {
  const auto check = [](const std::string& mode) {
    if (os::lower_case(os::trim(mode)) == "never") return;
    throw UsageError("colours are not supported", "`collect report --html FILE` has them");
  };
  flags.option_or_flag(
      "--stdio-color", "never", "No colours, as always",
      [](const std::string& word) { return word == "never" || word == "auto" || word == "always"; },
      check, [check] { check("always"); });
}

void refuse_for_report(Flags& flags) {
  accept_ignore_vmlinux(flags);
  refuse_annotation_options(flags);
  refuse_file_options(flags);
  refuse_missing(flags, "--tui,--gtk,--samples",
                 "report has no interactive screen; --html FILE writes a page to explore");
  refuse_missing(flags, "-b,--branch-stack,--branch-history,--total-cycles,--stitch-lbr",
                 "collect reads no branch records; use `perf report` on the same file");
  refuse_missing(flags, "--mem-mode",
                 "collect has no profile of memory accesses; use `perf report` on the same file");
  refuse_missing(
      flags, "-T,--threads,--pretty",
      "report shows samples, not counts; use --sort tid, or `collect stat --per-thread`");
  refuse_missing(flags, "--tasks",
                 "use `collect script --show-task-events`, or --sort pid,tid,comm");
  refuse_missing(flags, "--mmaps", "use `collect script --show-mmap-events`");
  refuse_missing(flags, "--raw-trace",
                 "--sort trace follows the print format; `collect script --json` has the fields");
  refuse_missing(flags, "--socket-filter", "give the socket's CPUs with -C");
  refuse_missing(flags, "--show-ref-call-graph",
                 "each event has only its own stacks; record all of them with -g");
  refuse_missing(flags, "--disable-order",
                 "records are always put in order, since names depend on it; leave it out");
}

void refuse_for_top(Flags& flags) {
  accept_ignore_vmlinux(flags);
  refuse_annotation_options(flags);
  refuse_missing(flags, "--switch-on,--switch-off,--show-on-off-events",
                 "top counts every sample; `collect report` has this option for a recording");
  refuse_missing(flags, "-b,--branch-any,-j,--branch-filter,--stitch-lbr",
                 "top shows no branches; use `collect record -b` and then `perf report`");
  refuse_missing(flags,
                 "--fields,-w,--column-widths,--hierarchy,--group-sort-idx,--ignore-callees,"
                 "--raw-trace,--all-cgroups,--namespaces",
                 "top's table has only --sort, --children and --show-total-period; for more, use "
                 "`collect record` and `collect report`");
  refuse_missing(flags, "--overwrite",
                 "top keeps up with its rings, and counts what it loses; for larger rings, use -m");
  refuse_missing(flags, "--num-thread-synthesize,--proc-map-timeout",
                 "running tasks are always described whole, at the start; leave it out");
  refuse_missing(flags, "--dump-symtab", "collect prints no symbol tables; use nm");
  refuse_missing(flags, "--force", "top reads no recording, so it has no owner to check");
}

void refuse_for_annotate(Flags& flags) {
  accept_ignore_vmlinux(flags);
  refuse_file_options(flags);
  refuse_missing(flags, "--tui,--gtk", "annotate has no interactive screen; leave it out");
  refuse_missing(flags, "-M,--disassembler-style,--objdump,--asm-raw",
                 "collect decodes instructions itself, in one style; see --asm");
  refuse_missing(flags, "--prefix,--prefix-strip", "give the sources' folder with --source-dir");
  refuse_missing(flags, "-n,--show-nr-samples,--show-total-period,--percent-type",
                 "annotate's columns are fixed; use `collect report --sort srcline`");
  refuse_missing(flags, "-P,--full-paths", "each source file's heading has its whole path");
  refuse_missing(flags, "--group", "each event is annotated by itself; choose one with -e");
  refuse_missing(flags, "--skip-missing", "code that cannot be read is shown by its offsets");
  refuse_missing(flags, "-v,--verbose", "annotate has no further messages; --asm shows addresses");
}

void refuse_for_diff(Flags& flags) {
  refuse_file_options(flags);
  refuse_missing(flags, "-c,--compute,-F,--formula,-o,--order,-p,--period,--percentage",
                 "diff always shows both weights and their change, the largest first; see "
                 "--normalize and --json");
  refuse_missing(flags, "-b,--baseline-only", "choose among the rows of --json");
  refuse_missing(flags, "-t,--field-separator", "for scripts, use --json");
  refuse_missing(flags, "--cycles-hist,--stream",
                 "collect reads no branch records; use `perf diff` on the same files");
  refuse_missing(flags, "-v,--verbose", "diff has no further messages; leave it out");
}

}  // namespace collect::tool
