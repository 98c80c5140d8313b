"""Runs one recorder and measures it, apart from the command that it records."""

import os
import re
import statistics
import subprocess
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

EVENT = "syscalls:sys_enter_getppid"
# perf's post-processing is left out, so that only its recording is compared.
PERF = ["perf", "record", "-q", "-B", "-N", "--no-bpf-event"]


@dataclass
class Usage:
    cpu_seconds: float
    peak_mib: float
    output: str


def process_cpu_seconds(pid: int) -> float:
    """All of a process's threads, its io_uring workers among them, but not its children."""
    return time.clock_gettime(~pid << 3 | 2)


def peak_mib(pid: int) -> float:
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def start(words: Sequence[str], user: Optional[int] = None) -> "subprocess.Popen[str]":
    return subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                            stderr=subprocess.DEVNULL, text=True, user=user)


def finish(process: "subprocess.Popen[str]") -> Usage:
    peak = 0.0
    # Left a zombie, so that its clock can still be read.
    while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
        peak = max(peak, peak_mib(process.pid))
        time.sleep(0.02)
    cpu = process_cpu_seconds(process.pid)
    return Usage(cpu, peak, process.communicate()[0])


def count_samples(path: Path) -> tuple[int, int]:
    """How many samples perf reads from the file, and how many of them are distinct."""
    rows = subprocess.run(["perf", "script", "-f", "-i", str(path), "-F", "tid,time", "--ns"],
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout.splitlines()
    return len(rows), len(set(rows))


def workload_seconds(output: str) -> float:
    return float(output.split()[-2])


def print_table(title: str, head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(head)} |\n|---|{'--:|' * (len(head) - 1)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def medians(runs: Iterable[Sequence[float]]) -> list[float]:
    return [statistics.median(column) for column in zip(*runs)]
