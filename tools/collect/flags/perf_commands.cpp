#include "flags/perf_commands.h"

#include <collect/error.h>

#include <algorithm>
#include <initializer_list>

#include "os/text.h"

namespace collect::tool {

void refuse_perf_command(const std::string& word) {
  const std::initializer_list<std::pair<std::string_view, const char*>> instead = {
      {"bench", "use perf bench; `collect-stress` has workloads with a known number of events"},
      {"buildid-cache", "use `collect cache`"},
      {"c2c", "use perf c2c"},
      {"config", "collect reads no configuration file; give the options on the command line"},
      {"daemon", "use the systemd units collect-flight-recorder and collect-profiler"},
      {"data", "use `collect export`, or `collect script --json`"},
      {"ftrace", "use trace-cmd or perf ftrace; `collect trace -e` prints tracepoints and probes"},
      {"inject",
       "collect records build ids and reads jitdump files by itself; read the "
       "recording as it is"},
      {"iostat", "count the uncore's events with `collect stat -a -e`, or use perf iostat"},
      {"kallsyms", "search /proc/kallsyms"},
      {"kmem", "record the tracepoints with `collect record -g -e 'kmem:*'`, or use perf kmem"},
      {"kvm", "record inside the guest, or the host's side with `collect record -a -e 'kvm:*'`"},
      {"kwork", "record the tracepoints with `collect record -a -e 'irq:*,workqueue:*'`"},
      {"lock", "`collect record --off-cpu` and `collect why` show who waited, and for whom"},
      {"mem",
       "record a memory event with `collect record -d -W`, and print it with "
       "`collect script -F +addr,+data_src,+weight`"},
      {"probe", "give the probe to -e, as in `collect record -e kprobe:vfs_read`"},
      {"test", "`collect doctor` shows what works on this machine"},
      {"timechart", "use `collect sched record`, and then `collect export --to perfetto`"},
      {"-p,--paginate", "collect starts no pager; pipe its output into less"},
      {"--buildid-dir", "the cache is always $HOME/.debug; set HOME, or give the command --symfs"},
      {"--debugfs-dir", "collect finds tracefs by itself; `collect doctor` checks that it can"},
      {"--debug", "collect has no debug output; `collect doctor` checks this machine"},
      {"--exec-path", "collect is one program, with no folder of helpers"},
      {"--html-path", "the manual is installed in share/doc/collect; see also `man collect`"},
  };
  const std::string name = word.substr(0, word.find('='));
  for (const auto& [names, fix] : instead) {
    if (std::ranges::count(os::split(names, ','), name) != 0)
      throw UsageError("perf's " + os::quote(name) + " is not supported", fix);
  }
}

}  // namespace collect::tool
