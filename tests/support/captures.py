"""Compares two recordings of one workload, made at the same time by the two capture paths."""

import collections
import difflib
import struct

import viewers

NAMED_CALLS = ["syscalls:sys_enter_getppid", "syscalls:sys_exit_getppid", "syscalls:sys_enter_read",
               "syscalls:sys_exit_read", "syscalls:sys_enter_mmap", "syscalls:sys_exit_close",
               "syscalls:sys_enter_writev"]
# 32-bit getpid has writev's number, and must not be taken for it.
NEVER_HIT = {"syscalls:sys_enter_writev"}
# Whether the workload's threads meet these depends on the machine and on its other work.
BY_CHANCE = ("irq:irq_handler", "irq_vectors:reschedule", "irq_vectors:call_function")
EVENTS = ["raw_syscalls:sys_enter", "raw_syscalls:sys_exit", *NAMED_CALLS,
          *(f"sched:sched_{name}" for name in (
              "switch", "waking", "wakeup", "wakeup_new", "migrate_task", "stat_runtime")),
          "irq:softirq_raise",
          *(f"{name}_{end}" for end in ("entry", "exit") for name in (
              "irq:irq_handler", "irq:softirq", "irq_vectors:local_timer", "irq_vectors:reschedule",
              "irq_vectors:call_function", "irq_vectors:call_function_single"))]
IRQS_OFF, HARDIRQ, SOFTIRQ, BH_OFF = 0x01, 0x08, 0x10, 0x80

Sample = collections.namedtuple(
    "Sample", "time cpu misc ip pid tid period type flags thread payload")
Line = collections.namedtuple("Line", "event text sample")


def samples(path):
    """The samples of a finished, uncompressed file of tracepoints, read without any of our code."""
    data = path.read_bytes()
    at, size = struct.unpack_from("QQ", data, 40)
    end = at + size
    while at < end:
        kind, misc, size = struct.unpack_from("IHH", data, at)
        if kind == 9:
            ip, pid, tid, time, cpu, period, raw_size, tracepoint, flags, _, thread = \
                struct.unpack_from("=QiiQQQIHBBi", data, at + 16)
            assert 60 + raw_size == size
            yield Sample(time, cpu, misc, ip, pid, tid, period, tracepoint, flags, thread,
                         data[at + 68:at + size])
        at += size


def lines(path, comm):
    """The workload's samples, each with its event's name and its line from perf script."""
    by_stamp = collections.defaultdict(list)
    for sample in samples(path):
        by_stamp[sample.cpu, sample.time].append(sample)
    by_cpu = collections.defaultdict(list)
    for row in viewers.script(path, "trace:comm,pid,tid,cpu,time,period,event,trace",
                              "--comms", comm, quiet=False):
        name, ids, cpu, time, period, event, *payload = row.split(maxsplit=6)
        sample = by_stamp[int(cpu.strip("[]")), int(time.rstrip(":").replace(".", ""))].pop(0)
        by_cpu[sample.cpu].append(
            Line(event.rstrip(":"), " ".join([name, ids, cpu, period, *payload]), sample))
    return [line for cpu in by_cpu.values() for line in without_outside_wakeups(cpu, comm)]


def without_outside_wakeups(one_cpu, comm):
    """Leaves out the steps by which an interrupt wakes a task outside the workload.

    The kernel turns perf events off while it wakes the reader of any perf ring, so perf's path
    lacks those wake-ups, and BPF has them.
    """
    is_waking = False
    for line in one_cpu:
        step = line.event.removeprefix("sched:sched_") if line.sample.flags & HARDIRQ else None
        if step in ("waking", "wakeup", "migrate_task") and f" comm={comm} " not in line.text:
            is_waking = step != "wakeup"
        elif not (is_waking and step == "stat_runtime"):
            is_waking = False
            yield line


def is_interrupt(line):
    return line.sample.flags & (HARDIRQ | SOFTIRQ) or line.event.startswith("irq:")


def from_the_exec(*recordings):
    """The kernel tells the recorders of a new name in turn, and an interrupt may come between.

    So interrupts are compared from when both recordings, which share a clock, saw execve return.
    """
    firsts = [min((line for line in each if line.event == "raw_syscalls:sys_exit"),
                  key=lambda line: line.sample.time) for each in recordings]
    start = max(first.sample.time for first in firsts)
    return [[line for line in each if line.sample.time > start or not is_interrupt(line)]
            for each in recordings]


def printed(all_lines):
    """For each CPU and event, the lines in time order."""
    rows = collections.defaultdict(list)
    for line in all_lines:
        rows[line.sample.cpu, line.event].append(line.text)
    return rows


def hidden(all_lines):
    """What perf script does not print, counted by its values."""
    kept = IRQS_OFF | HARDIRQ | SOFTIRQ | BH_OFF
    return collections.Counter(
        (each.type, each.cpu, each.misc, each.ip if each.misc == 2 else None, each.pid, each.tid,
         each.thread, each.flags & kept, len(each.payload))
        for _, _, each in all_lines)


def assert_same(by_bpf, by_perf, comm):
    """Returns the names of the events that the workload caused."""
    both = from_the_exec(lines(by_bpf, comm), lines(by_perf, comm))
    ours, kernels = map(printed, both)
    for key in ours.keys() | kernels.keys():
        assert ours[key] == kernels[key], "\n".join(difflib.unified_diff(
            kernels[key], ours[key], f"{key} by perf", "by BPF", lineterm="", n=1))
    seen = {event for (_, event), rows in ours.items() if rows}
    assert not seen & NEVER_HIT
    missing = [name for name in set(EVENTS) - NEVER_HIT - seen if not name.startswith(BY_CHANCE)]
    assert not missing, missing

    ours, kernels = map(hidden, both)
    assert (ours - kernels, kernels - ours) == ({}, {})
    return seen
