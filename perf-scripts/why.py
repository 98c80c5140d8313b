"""How fast `collect why` reads the scheduler's events, and in how much memory."""

import json
import subprocess

from measure import DATA, STRESS, Settings, finish, output, start
from reading import TIME, read
from results import at_least, at_most, plot, repeat

MEMORY = "Peak memory, MiB"
EVENTS = 10_000_000
WHY = ["./collect", "why"]
READERS = {"collect why": WHY, "perf sched latency": ["perf", "sched", "latency"]}
# Each takes a number of rounds. In the second, 400 threads queue for the CPUs, so that each wait
# has many causes.
WORKLOADS = {"two processes and a pipe": [STRESS, "pipe", "-n"],
             "perf bench sched messaging": ["perf", "bench", "sched", "messaging", "-t", "-l"]}


def record(workload: list[str], rounds: int, *options: str) -> int:
    """Returns how many events the file has."""
    finish(start(["./collect", "sched", "record", "-q", *options, *output(), "--summary",
                  "summary.json", "--", *workload, str(rounds)], stdout=subprocess.DEVNULL))
    with open("summary.json") as file:
        return int(json.load(file)["recorded"])


def rounds_for(workload: list[str], events: int) -> int:
    """Tries a few rounds first, since the kernel decides how many events a round makes."""
    rounds = 100
    while (made := record(workload, rounds)) < events // 30:
        rounds *= 4
    return rounds * events // made


def why(settings: Settings) -> None:
    for index, (name, workload) in enumerate(WORKLOADS.items()):
        rounds = rounds_for(workload, EVENTS)
        events = record(workload, rounds)
        read(["./collect", "info"])  # So that neither has to fetch the file from the disk.
        table = repeat(f"{events:,} events of {name}", settings.runs, READERS, read)
        at_least("Times as fast as perf",
                 table.best_of_perf(TIME) / table.median("collect why", TIME), 5)
        if index != 0:
            continue
        plot(table, [TIME, MEMORY], settings.plots / "why.svg")
        # Without compression this file would take some 10 GB.
        events = record(workload, 10 * rounds, "-z")
        larger = repeat(f"{events:,} events of {name}", 1, {"collect why": WHY}, read)
        at_most("Times the memory, at ten times the size",
                larger.median("collect why", MEMORY) / table.median("collect why", MEMORY), 1.5)
    DATA.unlink()
