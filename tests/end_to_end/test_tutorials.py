"""Command lines of the kind that tutorials teach, run as typed under perf and under collect."""

import collections
import re
import shlex
import subprocess

import pytest

import reports
import viewers

pytestmark = pytest.mark.plain_build

# It makes 500 writes, and at least as many reads.
DD = "dd if=/dev/zero of=/dev/null bs=1 count=500 status=none"

STAT = [
    f"stat {DD}",
    f"stat -d {DD}",
    f"stat -B -e cycles,instructions,cache-references,cache-misses,faults {DD}",
    f"stat -e cycles:u,cycles:k,cs {DD}",
    f"stat -e L1-dcache-loads,L1-dcache-load-misses,dTLB-load-misses,task-clock {DD}",
    f"stat -r 3 -e syscalls:sys_enter_write {DD}",
    f"stat --repeat=2 --null {DD}",
    f"stat -e 'syscalls:sys_enter_write*' -e syscalls:sys_exit_write {DD}",
    f"stat -e syscalls:sys_enter_write --filter 'fd == 1 && count == 1' {DD}",
    f"stat -e '{{task-clock,page-faults}}' -e syscalls:sys_enter_write -- sh -c '{DD}; {DD}'",
    f"stat -i -e syscalls:sys_enter_write -- sh -c '{DD}; echo'",
    f"stat -x, -e syscalls:sys_enter_write,page-faults {DD}",
    f"stat -e duration_time,user_time,system_time {DD}",
    f"stat --pre true --post true -e syscalls:sys_enter_write {DD}",
    "stat -a sleep 0.05",
    "stat -a -A -e context-switches sleep 0.05",
    "stat -a --per-core -e cpu-clock sleep 0.05",
    "stat -a --per-socket -e cpu-clock,cs sleep 0.05",
    "stat -C 0 -e sched:sched_switch sleep 0.05",
    "stat -a -e cs -I 100 --interval-count 2",
    "stat -a -e cpu-migrations --timeout 50",
]
RECORD = [
    f"record {DD}",
    f"record -F 99 -g -- {DD}",
    f"record -F 999 --call-graph dwarf {DD}",
    f"record -e cpu-clock:u -c 100000 {DD}",
    f"record -e page-faults -c 1 -d {DD}",
    f"record -e minor-faults -c 1 -d --phys-data --data-page-size {DD}",
    f"record -e cpu-clock -g --user-callchains {DD}",
    f"record -e cpu-clock -g --kernel-callchains --all-kernel {DD}",
    f"record -e cpu-clock --intr-regs=ax,bx --user-regs=sp {DD}",
    f"record -e cpu-clock,page-faults --group -T -P {DD}",
    f"record -e syscalls:sys_enter_write --filter 'count == 1' -g {DD}",
    f"record -e sched:sched_process_exec -e syscalls:sys_enter_write -- sh -c '{DD}; {DD}'",
    "record -F 49 -a -- sleep 0.05",
    "record -e sched:sched_switch -C 0 -- sleep 0.05",
]
REPORT = [
    "report --stdio",
    "report -n --stdio",
    "report --stdio --no-children -g none",
    "report --stdio --sort comm,dso",
    "report --stdio --sort=dso --no-children",
    "report --stdio --sort overhead,symbol --no-children",
    "report --stdio -q --no-children --comms worker",
    "report --stdio --no-children --dsos app --percentage relative",
    "report --stdio --no-children -S touch,render",
    "report --stdio --percent-limit 10 --no-children",
    "report --stdio -g graph,0.5,caller",
    "report --stdio -n -g folded --no-children",
    "report --stdio --show-total-period --no-children -s sym",
]
SAME_WORDS = [
    "script -i flat.data",
    "script -F comm,pid,tid,time,event",
    "script -F comm,ip,sym,dso --max-stack 2 -S touch",
    "script -G -F tid,addr,ip",
    "script --ns -F comm,time,period --comms worker",
    "script -F time,event --reltime",
    "script -F time,event --deltatime",
    "script -i flat.data -F +tod",
    "script -i flat.data -F -period,+pid -S render",
    "script -i flat.data -F comm,tid,time --show-switch-events",
    "script -i flat.data -F comm,tid,time --show-task-events",
    "script -i flat.data -F comm,tid,time --show-mmap-events",
    "script -i sched.data",
    "script -i sched.data -F comm,pid,cpu,trace",
    "evlist",
    "evlist -v",
    "evlist -F -i flat.data",
    "buildid-list -i app",
    "buildid-list -k",
]
TRACE = [
    f"trace -e write {DD}",
    f"trace -T -e read,write {DD}",
    f"trace -e '!read' {DD}",
    f"trace -e write --max-events 7 {DD}",
    f"trace --no-syscalls -e syscalls:sys_enter_write {DD}",
]


def both(lab, line):
    """What collect and then perf print, as output and messages."""
    results = []
    # perf mounts tracefs and leaves it there. It takes a pipe for its recording, so it gets none.
    for tool in (shlex.quote(str(lab.collect)), "unshare -m perf"):
        messages = lab.run("sh", "-c", f"exec {tool} {line} </dev/null >printed.txt")[1]
        results.append(((lab.dir / "printed.txt").read_text(), messages))
    return results


@pytest.fixture(scope="module")
def recordings(tmp_path_factory, session_home):
    folder = tmp_path_factory.mktemp("tutorials")
    reports.build(folder, "app", reports.FAULTS)
    for line in ("-e page-faults:u -c 1 -d -g ./app",
                 "-o flat.data -e page-faults:u -c 1 -k mono --switch-events ./app",
                 "-o sched.data -e sched:sched_process_fork,sched:sched_process_exit "
                 "sh -c './app; ./app'"):
        words = shlex.split(f"unshare -m perf record -qN --no-bpf-event -o perf.data {line}")
        subprocess.run(words, cwd=folder, check=True)
    return folder


@pytest.fixture
def reader(lab, recordings):
    for path in recordings.iterdir():
        (lab.dir / path.name).symlink_to(path)
    return lab


def counts(text):
    """A row for each count. Only those of system calls are the same in every run."""
    rows = []
    for line in text.splitlines():
        line = re.sub(r"^([^,]*),(\w*),([a-z][^,]*),.*", r"\1 \2 \3", line)
        found = re.match(r"\s*(?:\d+\.\d{9} )?(.*?)\s*(<not \w+>|[\d,.]+) +(?:msec|ns)? *"
                         r"([a-zA-Z][\w:-]+) *($|#|\()", line)
        if found:
            where, count, event = found.group(1, 2, 3)
            is_exact = event.startswith("syscalls:") or count == "<not supported>"
            rows.append((where.split(), event, count.replace(",", "") if is_exact else "some"))
    return rows


@pytest.mark.parametrize("line", STAT)
def test_stat_counts_the_same(lab, line):
    (_, ours), (_, theirs) = both(lab, line)
    if " -e " not in line:
        # They count the same time. perf's default for whole CPUs has the other name.
        theirs = theirs.replace("cpu-clock", "task-clock")
    assert sorted(counts(ours)) == sorted(counts(theirs))
    assert counts(theirs) or "--null" in line
    for words in ("seconds time elapsed", "+-"):
        assert (words in ours) == (words in theirs)


def recorded(path):
    """The attrs, but for the differences that the manual lists, and the tracepoints' samples."""
    chosen = ("type", "config", "sample_period", "freq", "exclude_user", "exclude_kernel",
              "exclude_callchain_user", "exclude_callchain_kernel",
              "sample_regs_user", "sample_regs_intr", "sample_stack_user")
    events = [({key: attr.get(key) for key in chosen},
               set(attr["sample_type"].split("|")) - {"IDENTIFIER", "ID", "TIME", "CPU"})
              for name, attr in viewers.attrs(path, quiet=False) if not name.startswith("dummy")]
    samples = viewers.script(path, "comm,event", "-G", quiet=False)
    return events, collections.Counter(row.split()[1] for row in samples
                                       if re.match(r" *dd +(syscalls|sched:sched_process)", row))


@pytest.mark.parametrize("line", RECORD)
def test_record_records_the_same(lab, line):
    # perf waits a second for the thread that follows BPF programs.
    both(lab, line.replace("record", "record --no-bpf-event", 1))
    assert recorded(lab.dir / "perf.data.old") == recorded(lab.data)


def table(text):
    """For each row with a share of 2% of its own, its last word and its figures."""
    rows = {}
    for line in text.splitlines():
        if re.match(r" *[\d.]+% +(\S+ +)*\S", line) and not re.search(r";|--|%  [ |]*- ", line):
            words = line.replace(",", "").rstrip(" -").split()
            shares = [float(word[:-1]) for word in words if word.endswith("%")]
            if min(shares) >= 2:
                rows[words[-1]] = {word for word in words if re.fullmatch(r"[\d.]+%?", word)}
    return rows


@pytest.mark.parametrize("line", REPORT)
def test_report_has_the_same_rows(reader, line):
    ours, theirs = (table(out) for out, _ in both(reader, line))
    assert theirs and ours.keys() == theirs.keys()
    # collect's table always has the number of samples.
    assert {name: figures - ours[name] for name, figures in theirs.items()} \
        == {name: set() for name in theirs}


@pytest.mark.parametrize("line", SAME_WORDS)
def test_the_same_words_are_printed(reader, line):
    # perf 6.1 has no name for some stubs.
    ours, theirs = ([row.split() for row in re.sub(r"\S*@plt", "@plt", out).splitlines()]
                    for out, _ in both(reader, line))
    assert theirs and ours == theirs


@pytest.mark.parametrize("line", ["script --header-only", "report --header-only"])
def test_the_header_says_the_same(reader, line):
    ours, theirs = (dict(re.findall(r"^# ([\w ]+?) +: (.*?) *$", out, re.M))
                    for out, _ in both(reader, line))
    for key in ("hostname", "os release", "arch", "nrcpus online", "cmdline"):
        assert ours[key] == theirs[key]


@pytest.mark.parametrize("line", TRACE)
def test_trace_shows_the_same_writes(lab, line):
    # Without BPF, perf trace loses calls unless its rings are large.
    ours, theirs = (len(re.findall(r"[ _]write[(:]", out + messages))
                    for out, messages in both(lab, line.replace("trace", "trace -m 1024", 1)))
    assert ours == theirs > 0


def test_trace_has_the_same_summary(lab):
    ours, theirs = (re.search(r"^ *write +(\d+) +(\d+)", out + messages, re.M).groups()
                    for out, messages in both(lab, f"trace -m 1024 -s {DD}"))
    assert ours == theirs == ("500", "0")


@pytest.mark.parametrize("line", ["list 'sched:*'", "list 'syscalls:*read*'", "list sw"])
def test_list_has_perfs_events(lab, line):
    ours, theirs = (set(re.findall(r"^  (\S+).*\[(?:tracepoint|software)", out, re.M | re.I))
                    for out, _ in both(lab, line))
    assert theirs and theirs <= ours
