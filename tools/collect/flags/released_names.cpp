#include "flags/released_names.h"

#include <array>

#include "os/text.h"

namespace collect::tool {
namespace {

struct ReleasedNames {
  std::string_view commands;
  /// Those that were refused are here too, since they made some short forms ambiguous.
  std::string_view names;
};

constexpr std::array kReleasedNames = {
    ReleasedNames{"record,stat,top,trace,script,report,info,repair,archive,list,version", "help"},
    ReleasedNames{"record,stat,top,trace",
                  "event,filter,all-user,all-kernel,exclude-perf,all-cpus,cpu,pid,tid,uid,cgroup,"
                  "no-inherit,per-thread,delay,control,duration,mmap-pages,buffer-size"},
    ReleasedNames{"record,top,trace",
                  "freq,count,call-graph,data,clockid,sample-cpu,summary,quiet,verbose,realtime,"
                  "reader-cpus"},
    ReleasedNames{"record",
                  "timestamp,period,no-period,raw-samples,weight,branch-any,branch-filter,"
                  "switch-events,namespaces,no-bpf-event,output,compression-level,switch-output,"
                  "switch-output-event,switch-max-files,max-size,overwrite,aio,threads,no-buildid,"
                  "no-buildid-cache,buildid-all,buildid-mmap,snapshot,aux-sample,intr-regs,"
                  "user-regs,stat,no-samples,running-time,phys-data,data-page-size,code-page-size,"
                  "transaction,all-cgroups,kernel-callchains,user-callchains,sample-identifier,"
                  "no-timestamp,off-cpu,clang-path,clang-opt,affinity,mmap-flush,no-buffering,"
                  "synth,tail-synthesize,num-thread-synthesize,proc-map-timeout,kcore,vmlinux,"
                  "debuginfod,timestamp-filename,timestamp-boundary,group,strict-freq,dry-run"},
    ReleasedNames{"stat",
                  "interval-print,interval-count,no-aggr,no-scale,field-separator,json,json-output,"
                  "output,append,repeat,pre,post,detailed,metrics,topdown,transaction,per-socket,"
                  "per-die,per-core,per-node,timeout"},
    ReleasedNames{"top", "refresh,sort,stdio,entries"},
    ReleasedNames{"script,report,info,repair,archive", "input,force"},
    ReleasedNames{"script,report", "pid,tid,cpu,time"},
    ReleasedNames{"script,report,top,trace,archive", "symfs,kallsyms"},
    ReleasedNames{"script,report,top,trace", "inline,no-inline,no-demangle"},
    ReleasedNames{"script,trace", "fields,ns,hide-call-graph"},
    ReleasedNames{"script,trace,info,list", "json"},
    ReleasedNames{"script", "show-lost-events"},
    ReleasedNames{"report", "sort,children,no-children,rows,percent-limit,stdio,html,folded,event"},
    ReleasedNames{"repair,archive", "output"},
    ReleasedNames{"repair", "decompress"},
    ReleasedNames{"version", "build-options"},
};

}  // namespace

std::optional<std::string> released_name(std::string_view command, std::string_view cut_short) {
  std::vector<std::string> matches;
  for (const ReleasedNames& each : kReleasedNames) {
    for (const std::string_view own : os::split(each.commands, ',')) {
      if (own != command) continue;
      for (const std::string_view name : os::split(each.names, ',')) {
        std::string option = "--" + std::string(name);
        if (option.starts_with(cut_short)) matches.push_back(std::move(option));
      }
    }
  }
  if (matches.size() != 1) return std::nullopt;
  return matches.front();
}

}  // namespace collect::tool
