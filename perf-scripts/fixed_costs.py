"""What recording costs besides its samples: starting, attaching, idling and stopping."""

import signal
import time

from measure import (EVENT, PAIR, STRESS, Process, Settings, finish, output, process_cpu_seconds,
                     read_line, start)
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
    def once(recorder: list[str]) -> dict[str, float]:
        words = [*recorder, *output(), "-e", "cpu-clock", "--", "true"]
        began = time.monotonic()
        return {TIME: 1000 * (finish(start(words)).ended - began)}

    table = repeat("`record -e cpu-clock -- true`", 3 * settings.runs, PAIR, once)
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
