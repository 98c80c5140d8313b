"""What recording costs besides its samples: starting, attaching, idling and stopping."""

import os
import shutil
import signal
import time
from pathlib import Path
from unittest import mock

from measure import (COLLECT, EVENT, PAIR, PERF, STRESS, Process, Settings, finish, output,
                     process_cpu_seconds, read_line, start)
from results import Table, at_most, plot, repeat

TIME = "Time, ms"
# A timer command is launched only when all is attached.
ANNOUNCER = ["--", "sh", "-c", "echo; exec cat"]


def ratio(table: Table, column: str) -> float:
    return table.median("collect record", column) / table.best_of_perf(column)


def gated(*workload: str) -> Process:
    target = start([STRESS, *workload, "--gate"])
    read_line(target)
    return target


def attach_to(target: Process, words: list[str], event: str = EVENT) -> Process:
    recorder = start([*words, "-e", event, "-p", str(target.pid), *ANNOUNCER])
    read_line(recorder)
    return recorder


def startup(settings: Settings) -> None:
    """Each recorder has a build-id cache of its own. PERF alone leaves its cache out."""
    def once(recorder: list[str]) -> dict[str, float]:
        home = Path(f"home-{Path(recorder[0]).name}").resolve()
        if starts_empty:
            shutil.rmtree(home, ignore_errors=True)
        home.mkdir(exist_ok=True)
        with mock.patch.dict(os.environ, HOME=str(home)):
            words = [*recorder, *output(), "-e", "cpu-clock", "--", "true"]
            began = time.monotonic()
            return {TIME: 1000 * (finish(start(words)).ended - began)}

    starts_empty = True
    caching = {"collect record": COLLECT,
               "perf record": [word for word in PERF if word not in ("-B", "-N")]}
    table = repeat("`record -e cpu-clock -- true`, into an empty cache", 3 * settings.runs, caching,
                   once)
    at_most("Against perf", ratio(table, TIME), 1 / 5)

    starts_empty = False
    cases = {**caching, "collect record -N": [*COLLECT, "-N"], "perf record -B -N": PERF}
    table = repeat("`record -e cpu-clock -- true`", 3 * settings.runs, cases, once)
    at_most("Against perf", ratio(table, TIME), 1 / 5)
    plot(table, [TIME], settings.plots / "startup.svg")


def attach(settings: Settings) -> None:
    def once(recorder: list[str]) -> dict[str, float]:
        target = gated("syscalls", "-n", "2000", "-t", "2000")
        words = [*recorder, *output()]
        began = time.monotonic()
        process = attach_to(target, words, event)
        seconds = time.monotonic() - began
        process.communicate()
        target.communicate("\n")
        return {TIME: 1000 * seconds}

    for kind, event in (("cpu-clock", "cpu-clock"), ("tracepoint", EVENT)):
        table = repeat(f"Attaching to 2,000 threads, {kind}", 2 * settings.runs, PAIR, once)
        at_most("Against perf", ratio(table, TIME), 1 / 2)
        plot(table, [TIME], settings.plots / f"attach-{kind}.svg")


def idle(settings: Settings) -> None:
    def once(recorder: list[str]) -> dict[str, float]:
        process = start([*recorder, *output(), "-a", *ANNOUNCER])
        read_line(process)
        time.sleep(2)  # Its buffers are first touched then.
        before = process_cpu_seconds(process.pid)
        time.sleep(5)
        share = (process_cpu_seconds(process.pid) - before) / 5
        process.communicate()
        return {"CPU, % of one": 100 * share}

    table = repeat("`record -a` on an idle machine", settings.runs, PAIR, once)
    at_most("CPU, %", table.median("collect record", "CPU, % of one"), 0.2)


def exits(settings: Settings) -> None:
    def once(recorder: list[str]) -> dict[str, float]:
        target = gated("stagger", "-n", "2000", "-t", "2000", "--ms", "3000")
        process = attach_to(target, [*recorder, *output()])
        target.communicate("\n")
        process.send_signal(signal.SIGINT)
        return {"CPU, s": finish(process).cpu_seconds}

    repeat("2,000 attached threads exit one by one", settings.runs, PAIR, once)


def stop(settings: Settings) -> None:
    def once(recorder: list[str]) -> dict[str, float]:
        target = gated("syscalls", "-n", str(10**12), "-t", "64")
        process = attach_to(target, [*recorder, *output()])
        print(file=target.stdin, flush=True)
        time.sleep(1)
        began = time.monotonic()
        process.send_signal(signal.SIGINT)
        process.wait()
        seconds = time.monotonic() - began
        target.kill()
        target.wait()
        return {TIME: 1000 * seconds}

    repeat("From SIGINT to exit, in a flood", settings.runs, PAIR, once)
