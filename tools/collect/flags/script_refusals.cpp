#include "flags/script_refusals.h"

#include <collect/error.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "flags/reading_flags.h"

namespace collect::tool {
namespace {

constexpr const char* kInsteadOfScripts =
    "give your program the output of `collect script --json` or `collect export --to csv`; "
    "`collect report --html FILE` and `--folded` make flame graphs";

}  // namespace

void refuse_script_options(Flags& flags) {
  flags.refuse("-s,--script,-g,--gen-script,-l,--list",
               std::string("collect has no Python or Perl engine; ") + kInsteadOfScripts);
  flags.refuse("-a,--all-cpus", "script does not record; run `collect record -a` first");
  flags.refuse("--dlfilter,--dlarg,--list-dlfilters",
               "collect loads no filters; use --comms, --dsos or --symbols, or filter the output "
               "of --json");
  flags.refuse(
      "--itrace,--insn-trace,--call-trace,--call-ret-trace,--graph-function,--xed,--max-blocks,"
      "--show-text-poke-events",
      "collect decodes no hardware traces, such as Intel PT; use perf script");
  flags.refuse("--guest-code,--guestkallsyms,--guestmodules,--guestmount,--guestvmlinux",
               "collect does not name a guest's code; record inside the guest");
  flags.refuse(
      "--stitch-lbr",
      "collect does not guess beyond the LBR's depth; record with --call-graph fp or dwarf");
  flags.refuse("-d,--debug-mode", "`collect info` checks the order of records and counts losses");
  flags.refuse("-v,--verbose",
               "collect always warns of what it cannot read or name; `collect info` tells more");
  flags.refuse("--addr-range", "--symbols takes names; for addresses, filter the output of -F ip");
  flags.refuse("-k,--show-kernel-path", kNoVmlinux);
}

void refuse_named_script(const std::string& first_word) {
  constexpr std::array kWords = {"record",     "rec",   "report",       "rep",
                                 "flamegraph", "gecko", "stackcollapse"};
  const bool is_program = first_word.ends_with(".py") || first_word.ends_with(".pl");
  const bool is_perfs = std::ranges::count(kWords, first_word) != 0;
  if (first_word.starts_with('-')) return;
  if (is_program || (is_perfs && ::access(first_word.c_str(), F_OK) != 0))
    throw UsageError("perf's scripts are not supported", kInsteadOfScripts);
}

}  // namespace collect::tool
