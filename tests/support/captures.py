"""Compares two recordings of one workload, made at the same time by the two capture paths."""

import collections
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


def printed(path, comm):
    """For each CPU and event, the workload's lines from perf script, in time order."""
    rows = collections.defaultdict(list)
    for row in viewers.script(path, "trace:comm,pid,tid,cpu,period,event,trace",
                              "--comms", comm, quiet=False):
        _, _, cpu, _, event = row.split()[:5]
        rows[cpu, event.rstrip(":")].append(row)
    return rows


def hidden(path, pids):
    """What perf script does not print, counted by its values."""
    kept = IRQS_OFF | HARDIRQ | SOFTIRQ | BH_OFF
    return collections.Counter(
        (each.type, each.cpu, each.misc, each.ip if each.misc == 2 else None, each.pid, each.tid,
         each.thread, each.flags & kept, len(each.payload))
        for each in samples(path) if each.pid in pids)


def assert_same(by_bpf, by_perf, comm):
    """Returns the names of the events that the workload caused."""
    ours, kernels = printed(by_bpf, comm), printed(by_perf, comm)
    for key in ours.keys() | kernels.keys():
        assert ours[key] == kernels[key], key
    seen = {event for (_, event), rows in ours.items() if rows}
    assert not seen & NEVER_HIT
    assert all(event.startswith(BY_CHANCE) for event in set(EVENTS) - NEVER_HIT - seen)

    pids = {int(row.split()[1].split("/")[0]) for rows in ours.values() for row in rows} - {-1, 0}
    ours, kernels = hidden(by_bpf, pids), hidden(by_perf, pids)
    assert (ours - kernels, kernels - ours) == ({}, {})
    return seen
