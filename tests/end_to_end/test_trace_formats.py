"""Tracepoints' payloads are printed as ftrace prints them."""

import collections
import difflib
import os
import re

import pytest

from harness import FULL

pytestmark = pytest.mark.plain_build

# Each of these has a conversion or helper that the others lack. The kernel takes some 50 ms to
# close a tracepoint, so only the full-size run compares all that the workload causes.
FEW = """timer:hrtimer_start timer:timer_start kmem:kmalloc kmem:mm_page_alloc
    exceptions:page_fault_user sched:sched_process_exec sock:inet_sock_set_state tcp:tcp_probe
    signal:signal_generate
    maple_tree:ma_write mmap:vm_unmapped_area filemap:mm_filemap_map_pages""".split()
# ftrace prints system calls by code of its own. Nobody may sample an irq_work. Tracing itself
# contends for locks. And the kernel fills in the gateway of a route only if it has one.
NOT_COMPARABLE = "syscalls|irq_work|contention|fib_table_lookup"
WORKLOAD = r"""
import fcntl, mmap, os, signal, socket, subprocess, threading, time
server = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(server.getsockname())
client.send(b"x"); server.accept()[0].recv(1); client.close()
with open("file", "wb+") as file:
    file.write(bytes(1 << 16)); file.flush(); os.fsync(file); fcntl.lockf(file, fcntl.LOCK_EX)
    mmap.mmap(file.fileno(), 0)[0] = 1; file.truncate(0)
os.unlink("file"); signal.signal(signal.SIGUSR1, lambda *_: 0); signal.raise_signal(signal.SIGUSR1)
thread = threading.Thread(target=time.sleep, args=[0.01]); thread.start(); thread.join()
subprocess.run("true")
"""
# The workload is a child of the shell that ftrace follows, in the test's own tracefs instance.
FTRACE = """
set -e
mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
instance=/sys/kernel/tracing/instances/collect-test-$$
mkdir $instance
trap 'echo 0 >$instance/events/enable; rmdir $instance' EXIT
echo 0 >$instance/options/hash-ptr; echo 1 >$instance/options/event-fork
echo 32768 >$instance/buffer_size_kb; echo mono >$instance/trace_clock
cat /sys/kernel/tracing/available_events >available
echo $$ >$instance/set_event_pid
for event in $EVENTS; do echo "$event" >>$instance/set_event; done
"$@"
echo 0 >$instance/tracing_on
cat $instance/trace >ftrace.txt
"""


def ftrace(lab, events, *command):
    """Each thread's payloads, by the event's own name."""
    lab.run("unshare", "-m", "sh", "-f", "-c", FTRACE, "sh", *command,
            env={**os.environ, "EVENTS": " ".join(events)})
    found = collections.defaultdict(list)
    for tid, name, text in re.findall(r"^ *.*?-(\d+) +\[\d+\] \S+ +[\d.]+: (\w+): ?(.*)",
                                      (lab.dir / "ftrace.txt").read_text(errors="replace"), re.M):
        found[tid, name].append(text)
    return found


def alike(text):
    """Without what libtraceevent, and so perf, writes in another way than the kernel."""
    # These two are computed from variables of the kernel, which no recording holds.
    text = re.sub(r"\b(page|age)=\w+", "", text)
    text = re.sub(r"(\+0x\w+)/0x\w+", r"\1", text)
    text = re.sub(r"\b(0x)?0*([0-9a-f]+)\b", r"\2", text.replace("(nil)", "0"))
    return " ".join(text.split())


def test_payloads_read_as_in_ftrace(lab):
    workload = ["/usr/bin/python3", "-c", WORKLOAD]
    caused = {name for _, name in ftrace(lab, ["*:*"] if FULL else [], *workload)}
    events = [event for event in (lab.dir / "available").read_text().split()
              if (event in FEW or event.split(":")[1] in caused)
              and not re.search(NOT_COMPARABLE, event)]
    theirs = ftrace(lab, events, lab.collect, "record", "-q", "-m", "32M", "-e", ",".join(events),
                    *workload)
    out, _ = lab.run(lab.collect, "script", "-i", lab.data, "-F", "tid,event,trace")
    theirs = {key: set(map(alike, texts)) for key, texts in theirs.items()}
    rows = re.findall(r"^ *(\d+) +\w+:(\w+): (.*)", out, re.M)
    differing = {name: (tid, alike(text)) for tid, name, text in rows
                 if (tid, name) in theirs and alike(text) not in theirs[tid, name]}
    assert not differing, "\n".join(
        f"{name}: {text}\n  ftrace: {difflib.get_close_matches(text, theirs[tid, name], 1, 0)}"
        for name, (tid, text) in differing.items())
    assert len({name for tid, name, _ in rows if (tid, name) in theirs}) > (100 if FULL else 7)
    assert "function=hrtimer_wakeup" in out


def test_a_write_is_printed_by_its_format(lab):
    out, _ = lab.run(lab.collect, "trace", "-e", "syscalls:sys_enter_write", "/bin/echo", "hi")
    assert re.search(r"write: fd: 0x00000001, buf: 0x.*count: 0x00000003$", out, re.M)
