"""How fast recordings and live events are read."""

import subprocess
import sys
import time
from pathlib import Path

from fixed_costs import ANNOUNCER
from measure import COLLECT, DATA, EVENT, STRESS, Settings, calls, finish, output, read_line, start
from results import Spread, Table, at_least, plot, repeat

TIME = "Time, s"


def read(words: list[str]) -> dict[str, float]:
    began = time.monotonic()
    usage = finish(start([*words, "-i", str(DATA)], stdout=subprocess.DEVNULL))
    return {TIME: usage.ended - began, "Peak memory, MiB": usage.peak_mib}


def race(title: str, settings: Settings, words: list[str], target: float) -> None:
    read(["./collect", "info"])  # So that neither has to fetch the file from the disk.
    table = repeat(title, settings.runs, {f"{Path(tool).name} {words[0]}": [tool, *words]
                                          for tool in ("./collect", "perf")}, read)
    at_least("Times as fast as perf",
             table.best_of_perf(TIME) / table.median(f"collect {words[0]}", TIME), target)
    plot(table, [TIME, "Peak memory, MiB"], settings.plots / f"{words[0]}.svg")


def script(settings: Settings) -> None:
    words = ["script", "-F", "tid,cpu,time", "--ns"]
    finish(start([*COLLECT, *output(), "-e", EVENT, "--", *calls(3_000_000, 64)]))
    race("3,000,000 samples", settings, words, 10)
    finish(start([*COLLECT, *output(), "-e", EVENT, "--", *calls(30_000_000, 64)]))
    repeat("30,000,000 samples", settings.runs, {"collect script": ["./collect", *words]}, read)


def report(settings: Settings) -> None:
    finish(start([*COLLECT, *output(), "-g", "-e", "page-faults", "-c", "1", "--",
                  STRESS, "faults", "-n", "3000000", "-t", "64"]))
    race("3,000,000 samples with stacks", settings, ["report", "--stdio"], 3)


def latency(settings: Settings) -> None:
    target = start([sys.executable, "-c", "import os\nwhile input(): os.getppid()"])
    tracer = start(["./collect", "trace", "-e", EVENT, "-p", str(target.pid), *ANNOUNCER])
    read_line(tracer)
    delays = []
    for call in range(20 * settings.runs):
        time.sleep(call % 20 / 1000)
        began = time.monotonic()
        print("call", file=target.stdin, flush=True)
        read_line(tracer)
        delays.append(1000 * (time.monotonic() - began))
    target.communicate("\n")
    tracer.communicate()
    table = Table("From an event to its line", {"collect trace": {"Time, ms": Spread(delays)}})
    print(f"\n{table.markdown()}")
