"""Runs one recorder and measures it, apart from the command that it records."""

import os
import re
import select
import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

EVENT = "syscalls:sys_enter_getppid"
DATA = Path("out/perf.data")
STRESS = "./collect-stress"
OTHER_BUILD = "other-collect"
COLLECT = ["./collect", "record", "-q"]
# perf's post-processing is left out, so that only its recording is compared.
PERF = ["perf", "record", "-q", "-B", "-N", "--no-bpf-event"]
PAIR = {"collect record": COLLECT, "perf record": PERF}

Process = subprocess.Popen[str]


@dataclass
class Settings:
    runs: int
    events: int
    threads: list[int]
    plots: Path


@dataclass
class Usage:
    cpu_seconds: float
    peak_mib: float
    output: str
    ended: float


def output() -> list[str]:
    """Also waits until the disk is rid of the last run, whose cost would fall on the next."""
    shutil.rmtree(DATA.parent, ignore_errors=True)
    DATA.parent.mkdir()
    DATA.parent.chmod(0o777)
    subprocess.run(["sync", "-f", "."], check=True)
    return ["-o", str(DATA)]


def process_cpu_seconds(pid: int) -> float:
    """All of a process's threads, its io_uring workers among them, but not its children."""
    return time.clock_gettime(~pid << 3 | 2)


def peak_mib(pid: int) -> float:
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def start(words: Sequence[str], user: Optional[int] = None,
          stdout: int = subprocess.PIPE) -> Process:
    return subprocess.Popen(words, stdin=subprocess.PIPE, stdout=stdout, stderr=subprocess.DEVNULL,
                            text=True, user=user)


def finish(process: Process) -> Usage:
    peak = 0.0
    # It is left a zombie, so that its clock can still be read.
    exited = os.pidfd_open(process.pid)
    while not select.select([exited], [], [], 0.02)[0]:
        peak = max(peak, peak_mib(process.pid))
    ended = time.monotonic()
    os.close(exited)
    cpu = process_cpu_seconds(process.pid)
    text = process.communicate()[0]
    assert process.returncode in (0, -2, -15), f"{process.args!r} gave {process.returncode}"
    return Usage(cpu, peak, text, ended)


def read_line(process: Process) -> None:
    assert process.stdout and process.stdout.readline(), f"{process.args!r} has ended"


def count_samples(recorder: Sequence[str]) -> tuple[int, int]:
    """How many samples the file holds, and how many are distinct. Each tool reads the other's."""
    reader = "./collect" if recorder[0] == "perf" else "perf"
    rows = subprocess.run([reader, "script", "-f", "-i", str(DATA), "-F", "tid,time", "--ns", "-G"],
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout.splitlines()
    return len(rows), len(set(rows))


def workload_seconds(usage: Usage) -> float:
    return float(usage.output.split()[-2])


def calls(events: int, threads: int) -> list[str]:
    return [STRESS, "syscalls", "-n", str(events), "-t", str(threads), "--report"]
