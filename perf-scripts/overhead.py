"""What the traced programs pay for a system-wide trace, on each capture path and under peers."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from fixed_costs import ANNOUNCER, gated
from measure import COLLECT, Settings, finish, output, process_cpu_seconds, read_line, start
from results import Spread, Table, at_least, at_most, plot, repeat

CALLS = ["raw_syscalls:sys_enter", "raw_syscalls:sys_exit"]
SCHEDULING = [*CALLS, "sched:sched_switch", "sched:sched_waking"]
TRACEFS = Path("/sys/kernel/tracing")
SUMMARY = Path("summary.json")

UNTRACED, BPF, PERF_PATH, FTRACE, PAUSED = (
    "not traced", "collect --capture bpf", "collect --capture perf", "ftrace, no reader",
    "BPF programs attached, paused")
ADDED, COLLECTOR, BOTH = "Workload pays, ns", "Collector, ns", "Together, ns"


@dataclass
class Bill:
    """A tracer fills this in when it stops."""

    cpu_seconds: float = 0
    lost_percent: float = 0


Tracer = Callable[[list[str]], contextlib.AbstractContextManager[Bill]]


@dataclass
class Workload:
    title: str
    name: str
    events: list[str]
    events_per_step: int

    def run(self, events: int) -> float:
        """The CPU seconds of its processes."""
        process = gated(self.name, "-n", str(events // self.events_per_step), "-t", "1")
        print(file=process.stdin, flush=True)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        assert status == 0
        return float(usage.ru_utime + usage.ru_stime)


# A round trip is two reads and two writes, each with an entry and an exit, and two wake-ups with
# their switches.
WORKLOADS = [Workload("A loop of getppid", "syscalls", CALLS, 2),
             Workload("A pipe ping-pong", "pipe", SCHEDULING, 12)]


def mount_tracefs() -> None:
    """compare.py runs in a mount namespace of its own."""
    if not (TRACEFS / "events").exists():
        subprocess.run(["mount", "-t", "tracefs", "none", str(TRACEFS)], check=True)


@contextlib.contextmanager
def untraced(_: list[str]) -> Iterator[Bill]:
    output()
    yield Bill()


def collect(*flags: str) -> Tracer:
    @contextlib.contextmanager
    def trace(events: list[str]) -> Iterator[Bill]:
        recorder = start([*COLLECT, *output(), "--summary", str(SUMMARY), "-a", "-e",
                          ",".join(events), *flags, *ANNOUNCER])
        read_line(recorder)
        before, bill = process_cpu_seconds(recorder.pid), Bill()
        yield bill
        recorder.send_signal(signal.SIGINT)
        bill.cpu_seconds = finish(recorder).cpu_seconds - before
        summary = json.loads(SUMMARY.read_text())
        bill.lost_percent = 100 * summary["lost"] / max(summary["lost"] + summary["recorded"], 1)
    return trace


@contextlib.contextmanager
def ftrace(events: list[str]) -> Iterator[Bill]:
    output()
    instance = TRACEFS / "instances" / f"collect-benchmark-{os.getpid()}"
    instance.mkdir()
    try:
        (instance / "set_event").write_text("\n".join(events))
        yield Bill()
    finally:
        instance.rmdir()


@contextlib.contextmanager
def bpftrace(events: list[str]) -> Iterator[Bill]:
    output()
    probes = ",".join(f"tracepoint:{event}" for event in events)
    counter = start(["bpftrace", "-q", "-B", "line", "-e", probes + " { @[probe] = count(); }"
                     ' interval:ms:100 /!@said/ { @said = 1; printf("attached\\n"); }'])
    read_line(counter)
    yield Bill()
    counter.send_signal(signal.SIGINT)
    finish(counter)


def cost_per_event(workload: Workload, settings: Settings) -> Table:
    def once(tracer: Tracer) -> dict[str, float]:
        # Beside each traced run, so that the machine's drift falls on both.
        output()
        alone = workload.run(settings.events)
        with tracer(workload.events) as bill:
            traced = workload.run(settings.events)
        added, collector = (1e9 * seconds / settings.events
                            for seconds in (traced - alone, bill.cpu_seconds))
        return {ADDED: added, COLLECTOR: collector, BOTH: added + collector,
                "Times as slow": traced / alone, "Lost, %": bill.lost_percent}

    return repeat(f"{workload.title}: CPU for each event", settings.runs + 2,
                  {BPF: collect("--capture=bpf"), PERF_PATH: collect("--capture=perf"),
                   FTRACE: ftrace, PAUSED: collect("--capture=bpf", "-D", "-1")}, once)


def history(workload: Workload, settings: Settings) -> float:
    def once(path: str) -> dict[str, float]:
        with collect(f"--capture={path}", "--overwrite", "-m", "1M")(workload.events):
            workload.run(1_000_000)
        by_cpu: dict[int, int] = {}
        for event in json.loads(SUMMARY.read_text())["events"]:
            for cpu in event["cpus"]:
                by_cpu[cpu["cpu"]] = by_cpu.get(cpu["cpu"], 0) + cpu["recorded"]
        return {"Events kept": max(by_cpu.values())}

    table = repeat(f"{workload.title}: a flight recorder's 1 MiB ring", settings.runs,
                   {BPF: "bpf", PERF_PATH: "perf"}, once)
    return table.median(BPF, "Events kept") / table.median(PERF_PATH, "Events kept")


def overhead(settings: Settings) -> None:
    mount_tracefs()
    headline: dict[str, dict[str, Spread]] = {}
    for workload in WORKLOADS:
        table = cost_per_event(workload, settings)
        ours = table.median(BPF, ADDED)
        at_most("The workload, against perf's path", ours / table.median(PERF_PATH, ADDED), 0.3)
        at_most("The workload, against ftrace", ours / table.median(FTRACE, ADDED), 1)
        at_most("Together, against perf's path",
                table.median(BPF, BOTH) / table.median(PERF_PATH, BOTH), 0.4)
        at_least("History, against perf's path", history(workload, settings), 2)
        for name in (BPF, FTRACE, PERF_PATH):
            headline.setdefault(name, {})[workload.title] = table.rows[name][ADDED]
    plot(Table("What the traced program pays for each event, ns", headline),
         [workload.title for workload in WORKLOADS], settings.plots / "overhead.svg")


def server(settings: Settings) -> None:
    def once(tracer: Tracer) -> dict[str, float]:
        with tracer(SCHEDULING) as bill:
            report = subprocess.check_output(
                ["redis-benchmark", "-s", socket, "-t", "get", "-n", "400000", "--csv"], text=True)
        rate = re.findall(r'"GET","([\d.]+)"', report)[0]
        return {"Requests a second": float(rate), "Lost, %": bill.lost_percent}

    mount_tracefs()
    socket = "redis.socket"
    redis = start(["redis-server", "--port", "0", "--unixsocket", socket, "--save", ""],
                  stdout=subprocess.DEVNULL)
    try:
        while not os.path.exists(socket):
            assert redis.poll() is None
            time.sleep(0.01)
        table = repeat("redis-benchmark, GET", settings.runs + 2,
                       {UNTRACED: untraced, BPF: collect("--capture=bpf"),
                        PERF_PATH: collect("--capture=perf"), "bpftrace, counting": bpftrace}, once)
    finally:
        redis.terminate()
        redis.wait()
    plot(table, ["Requests a second"], settings.plots / "server.svg")
