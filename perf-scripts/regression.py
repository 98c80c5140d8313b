"""This build beside another build of collect, to show that a change has cost no speed."""

import time
from collections.abc import Callable

from measure import COLLECT, EVENT, OTHER_BUILD, STRESS, Settings, calls, finish, output, start
from reading import TIME, read
from results import at_most, repeat

BUILDS = {"this build": "./collect", "the other build": f"./{OTHER_BUILD}"}
# The range of one build's runs on a shared virtual machine.
NOISE = 1.1


def regression(settings: Settings) -> None:
    def flood(tool: str) -> dict[str, float]:
        usage = finish(start([tool, "record", "-q", *output(), "-e", EVENT, "--",
                              *calls(settings.events, 1000)]))
        return {"CPU per record, ns": 1e9 * usage.cpu_seconds / settings.events}

    def startup(tool: str) -> dict[str, float]:
        words = [tool, "record", "-q", *output(), "-e", "cpu-clock", "--", "true"]
        began = time.monotonic()
        return {"Time, ms": 1000 * (finish(start(words)).ended - began)}

    def reading(*words: str) -> Callable[[str], dict[str, float]]:
        read(["./collect", "info"])  # So that neither has to fetch the file from the disk.
        return lambda tool: {TIME: read([tool, *words])[TIME]}

    def compare(name: str, runs: int, once: Callable[[str], dict[str, float]]) -> None:
        table = repeat(name, runs, BUILDS, once)
        ours, theirs = (next(iter(row.values())).median for row in table.rows.values())
        at_most("Against the other build", ours / theirs, NOISE)

    compare("flood", settings.runs + 2, flood)
    compare("startup", 7 * settings.runs, startup)
    finish(start([*COLLECT, *output(), "-e", EVENT, "--", *calls(3_000_000, 64)]))
    compare("script", settings.runs + 2, reading("script", "-F", "tid,cpu,time", "--ns"))
    finish(start([*COLLECT, *output(), "-g", "-e", "page-faults", "-c", "1", "--",
                  STRESS, "faults", "-n", "3000000", "-t", "64"]))
    compare("report", settings.runs + 2, reading("report", "--stdio"))
