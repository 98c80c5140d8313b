"""What a trace of system calls costs a program that reads many small files."""

import json
import subprocess
from pathlib import Path

from measure import Settings
from results import at_most, repeat

TIME = "Workload, ms"
FILES = 3000
# The shell times grep, so that no tracer's start or end is counted.
WORKLOAD = ["bash", "-c", "TIMEFORMAT=%R; time grep -r absent tree tree tree; true"]
COLLECT = ["./collect", "trace", "-o", "trace.txt", "--summary", "summary.json"]
STRACE = ["strace", "-f", "-o", "trace.txt"]
PERF = ["perf", "trace", "-o", "trace.txt"]
# perf 6.1 has no classes. These are the calls of %file that grep makes.
FILE_CALLS = "openat,newfstatat,access,execve"
CHOICES = {
    "all calls": {"collect trace": COLLECT, "perf trace": PERF, "strace": STRACE},
    "the calls on paths": {
        "collect trace": [*COLLECT, "-e", FILE_CALLS],
        "perf trace": [*PERF, "-e", FILE_CALLS],
        "strace": [*STRACE, "-e", FILE_CALLS],
        "strace --seccomp-bpf": [*STRACE, "--seccomp-bpf", "-e", FILE_CALLS]}}


def once(tracer: list[str]) -> dict[str, float]:
    Path("trace.txt").write_text("")
    done = subprocess.run([*tracer, *WORKLOAD], check=True, stderr=subprocess.PIPE, text=True)
    if tracer[:1] == COLLECT[:1]:
        assert json.loads(Path("summary.json").read_text())["lost"] == 0
    seconds = next(line for line in done.stderr.splitlines() if line[:1].isdigit())
    opens = Path("trace.txt").read_text().count("openat(")
    return {TIME: 1000 * float(seconds), "Opens shown": opens}


def trace(settings: Settings) -> None:
    for number in range(FILES):
        path = Path(f"tree/{number // 100}/file-{number}.txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("a line of text\n" * 100)
    once([])
    for name, tracers in CHOICES.items():
        cases: dict[str, list[str]] = {"no tracer": [], **tracers}
        table = repeat(f"grep of {3 * FILES:,} files, tracing {name}", settings.runs, cases, once)
        added = {tracer: table.median(tracer, TIME) - table.median("no tracer", TIME)
                 for tracer in tracers}
        for peer in list(tracers)[1:]:
            at_most(f"Added time, as a part of that of {peer}",
                    added["collect trace"] / added[peer], 1 if peer.startswith("perf") else 0.1)
