"""For each option of perf's that collect has, a use of it.

{pid} is a process of the test's own, and {uid} its user.
"""

ON_OFF = "-e close,sched:sched_process_exec,sched:sched_process_exit"

RECORD = """
    --all-cpus; --no-buildid; --count 100000; --cpu 0; --data; --delay 10-20,30-40; --event cs;
    --freq 99; -g; -a -e cs --cgroup /; --intr-regs; --no-inherit; --clockid mono; --mmap-pages 16;
    --no-buildid-cache; --no-samples; --output other.data; --period; --pid {pid}; --quiet;
    --raw-samples; --realtime 0; --stat; --tid {pid}; --timestamp; --uid {uid}; --verbose; --weight;
    --compression-level; --affinity cpu; --aio; --all-cgroups; --all-kernel; --all-user;
    --buildid-all; --buildid-mmap; --call-graph dwarf; --code-page-size; --control fifo:ctl;
    -d --data-page-size; --dry-run; -e sched:sched_switch --exclude-perf;
    -e sched:sched_switch --filter prev_pid==1; -e cs,faults --group; -g --kernel-callchains;
    --max-size 1M; --namespaces; --no-bpf-event; --no-buffering; --off-cpu; --overwrite;
    --per-thread; -d --phys-data; -e cpu-clock:S --running-time; --sample-cpu; --sample-identifier;
    -F 99 --strict-freq; --switch-events; --switch-output=1M --switch-max-files 2;
    --switch-output=1M; --switch-output-event syscalls:sys_enter_getppid; --synth task;
    --overwrite --tail-synthesize; --threads; --timestamp-boundary; --timestamp-filename;
    --transaction; -g --user-callchains; --user-regs; -e cs --branch-any;
    -e cs --branch-filter any_call
"""
STAT = """
    --all-cpus; -a --no-aggr; --big-num; --cpu 0; --delay 1; --detailed; --event cs;
    -a -e cs --cgroup /; -e cs,faults --group; --interval-print 100; --no-inherit; --json-output;
    --null; --output counts; --pid {pid}; --repeat 2; --sync; --tid {pid}; --verbose;
    --field-separator ,; --all-kernel; --all-user; -o counts --append; --control fifo:ctl;
    -e sched:sched_switch --filter prev_pid==1; -a --for-each-cgroup /; -I 100 --interval-clear;
    -I 100 --interval-count 1; --log-fd 1; -x , -I 100 --summary --no-csv-summary; --no-merge;
    -a --per-core; -a --per-die; -a --per-node; -a --per-socket; -p {pid} --per-thread; --post true;
    --pre true; --quiet; --scale; -I 100 --summary; -r 2 --table; --timeout 10000
"""
SCRIPT = """
    --input perf.data; --force; --fields comm,ip; --ns; --hide-call-graph; --reltime; --deltatime;
    -i sched.data --Latency; -F +srcline --full-source-path; --per-event-dump; --header;
    --header-only; --header --show-info; --dump-raw-trace; --dump-unsorted-raw-trace;
    --show-lost-events; --show-task-events; --show-mmap-events; --show-switch-events;
    --show-namespace-events; --show-cgroup-events; --show-bpf-events; --show-round-events; --pid 1;
    --tid 1; --cpu 4000; --time 0%-50%; --comms worker; --dsos libc.so.6; --symbols touch;
    --switch-on page-faults:u; --switch-off page-faults:u;
    --switch-on page-faults:u --show-on-off-events; --symfs /; --kallsyms /proc/kallsyms;
    --no-inline --inline; --no-demangle --demangle; --max-stack 1;
    --stop-bt parse
"""
REPORT = """
    --comms worker; --cpu 4000; --dsos libc.so.6; --fields overhead,sym; --force;
    --call-graph graph,0.5,caller; --inverted; --input perf.data; --show-info; --show-nr-samples;
    --parent main; --quiet; --sort overhead,comm; --symbols touch; --field-separator ,;
    --hide-unresolved; --verbose; --column-widths 12,12; -p main --exclude-other; --children;
    --no-demangle --demangle; -s srcline --full-source-path; --group;
    --group --group-sort-idx 0; --header; --header-only; --hierarchy; --ignore-callees parse;
    --ignore-vmlinux; --no-inline --inline; --kallsyms /proc/kallsyms; --max-stack 1; -s time --ns;
    --percent-limit 10; -d libc.so.6 --percentage relative; --pid 1; --show-cpu-utilization;
    --show-total-period; --skip-empty; --stats; --stdio; --stdio-color never; --symbol-filter tou;
    --symfs /; --tid 1; --time 0%-50%; -s time --time-quantum 1ms; --switch-on page-faults:u;
    --switch-off page-faults:u; --switch-on page-faults:u --show-on-off-events
"""
TOP = """
    --all-cpus; --count 100000; --cpu 0; --delay 1; --entries 5; --event cpu-clock;
    --count-filter 1; --freq 99; -g; -a -e cpu-clock --cgroup /; --no-inherit;
    --hide_kernel_symbols; --mmap-pages 64; --show-nr-samples; --pid {pid}; --realtime 0;
    --sort comm,dso; --tid {pid}; --hide_user_symbols; --uid {uid}; --verbose; --zero;
    --call-graph dwarf; -g --children; --comms sh; --dsos libc.so.6; --group;
    --ignore-vmlinux; --kallsyms /proc/kallsyms; -g --max-stack 2; --no-bpf-event;
    --percent-limit 1; --percentage relative; --show-total-period; --stdio; --symbols main; --tui
"""
TRACE = f"""
    -e getppid --all-cpus; -e getppid --cpu 0; --delay 1; --event close; --force; --pf all;
    -a -e getppid --cgroup /; --input calls.data; --mmap-pages 64; --output trace.txt;
    --pid {{pid}}; --summary; --with-summary; --tid {{pid}}; --time; --uid {{uid}}; --verbose;
    --call-graph fp; --comm; --duration 10; --errno-summary; --expr close; --failure;
    -e sched:sched_switch --filter prev_pid==1; --filter-pids 1; --libtraceevent_print;
    --max-events 1000; --max-stack 2; --min-stack 2; --no-inherit; --sort-events; --syscalls;
    {ON_OFF} --switch-on sched:sched_process_exec --show-on-off-events;
    {ON_OFF} --switch-off sched:sched_process_exit; {ON_OFF} --switch-on sched:sched_process_exec
"""


def by_option(text):
    """Each use under the last option in it."""
    uses = [use.split() for use in text.split(";")]
    return {[word for word in use if word.startswith("-")][-1].split("=")[0]: " ".join(use)
            for use in uses}


SAMPLES = {command: by_option(text) for command, text in {
    "record": RECORD, "stat": STAT, "script": SCRIPT, "report": REPORT, "top": TOP, "trace": TRACE,
}.items()}
