"""Attaching to a relay: 50 threads, each of which starts a successor after 5 ms and exits."""

import os
import time

from measure import COLLECT, EVENT, PERF, STRESS, Process, Settings, output, read_line, start
from results import at_most, repeat

ATTACH, FILES, RUN = "Attach, ms", "Descriptors", "The target's run, ms"
# A timer command is launched only when all is attached.
ANNOUNCER = ["--", "sh", "-c", "echo; exec cat"]


def time_the_rest(target: Process) -> float:
    """Milliseconds from the opening of the target's gate to its report."""
    began = time.monotonic()
    print(file=target.stdin, flush=True)
    read_line(target)
    return 1000 * (time.monotonic() - began)


def relay(settings: Settings) -> None:
    workload = [STRESS, "relay", "-n", str(settings.events // 2), "-t", "50", "--ms", "200",
                "--gate", "--report"]

    def once(case: tuple[list[str], bool]) -> dict[str, float]:
        tool, attaches = case
        words = [*tool, *output(), "-e", EVENT] if tool else []
        target = start(workload if attaches else [*words, *workload])
        read_line(target)
        process, began = target, time.monotonic()
        if attaches:
            process = start([*words, "-p", str(target.pid), *ANNOUNCER])
            read_line(process)
        figures = {ATTACH: 1000 * (time.monotonic() - began) if attaches else 0,
                   FILES: len(os.listdir(f"/proc/{process.pid}/fd")), RUN: time_the_rest(target)}
        process.communicate()
        target.wait()
        return figures

    cases: dict[str, tuple[list[str], bool]] = {
        "not recorded": ([], False), "collect record, launched": (COLLECT, False),
        "collect record -p": (COLLECT, True), "collect stat -p": (["./collect", "stat"], True),
        "perf record, launched": (PERF, False)}
    table = repeat("A relay of 50 threads", 2 * settings.runs, cases, once)
    for row in ("collect record -p", "collect stat -p"):
        at_most(f"{row}, slowest attach, ms", max(table.rows[row][ATTACH].values), 1000)
    at_most("The target's run, attached against launched",
            table.median("collect record -p", RUN) / table.median("collect record, launched", RUN),
            1.25)
