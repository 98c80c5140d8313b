"""How fast the scheduler's events become a Perfetto trace, and how large that is."""

import json
import subprocess
from pathlib import Path

from measure import DATA, Settings
from reading import TIME, read
from results import at_most, repeat
from why import EVENTS, MEMORY, WORKLOADS, record, rounds_for

TRACE = Path("trace.pftrace")
EXPORT = "collect export"
READERS = {EXPORT: ["./collect", "export", "-o", str(TRACE)],
           "collect script": ["./collect", "script"]}


def events_in_trace() -> int:
    """The export leaves sched_stat_runtime out, so its size is not spread over those."""
    info = json.loads(subprocess.check_output(["./collect", "info", "--json", "-i", DATA]))
    return sum(event["samples"] for event in info["events"]
               if event["name"] != "sched:sched_stat_runtime")


def export(settings: Settings) -> None:
    for name, workload in WORKLOADS.items():
        events = record(workload, rounds_for(workload, EVENTS))
        exported = events_in_trace()  # That also brings the file into the page cache.
        table = repeat(f"{events:,} events of {name}, {exported:,} of them exported", settings.runs,
                       READERS, read)
        at_most("Times as long as collect script",
                table.median(EXPORT, TIME) / table.median("collect script", TIME), 2)
        at_most(MEMORY, table.median(EXPORT, MEMORY), 200)
        at_most("Bytes for each exported event", TRACE.stat().st_size / exported, 16)
    TRACE.unlink()
    DATA.unlink()
