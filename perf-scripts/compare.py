#!/usr/bin/env python3
"""Runs collect beside perf record, and prints Markdown tables of medians. It needs root."""

import argparse
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from measure import (EVENT, PERF, count_samples, finish, medians, print_table, start,
                     workload_seconds)

NOBODY = 65534
DATA = Path("out/perf.data")
COLLECT = ["./collect", "record", "-q"]
STRESS = "./collect-stress"
PAIR = {"collect record": COLLECT, "perf record": PERF}
RECORDERS = {
    **PAIR,
    "perf record --threads": [*PERF, "--threads"],
    "perf record --aio": [*PERF, "--aio"],
    "perf record -r 1": [*PERF, "-r", "1"],
    "perf record -r 1 -m 16M": [*PERF, "-r", "1", "-m", "16M"],
    "perf record -r 1 -m 16M --threads": [*PERF, "-r", "1", "-m", "16M", "--threads"],
}
COMPRESSING = {
    "collect record -z": [*COLLECT, "-z"],
    "perf record -r 1 -m 16M --threads -z": [*PERF, "-r", "1", "-m", "16M", "--threads", "-z"],
}


def output() -> list[str]:
    shutil.rmtree(DATA.parent, ignore_errors=True)
    DATA.parent.mkdir()
    DATA.parent.chmod(0o777)
    return ["-o", str(DATA)]


def flood(options: argparse.Namespace) -> None:
    events: int = options.events

    def once(recorder: list[str], workload: list[str], alone: float) -> list[float]:
        usage = finish(start([*recorder, *output(), "-e", EVENT, "--", *workload]))
        written, distinct = count_samples(DATA)
        size = sum(path.stat().st_size for path in DATA.parent.rglob("*") if path.is_file())
        return [100 * (1 - distinct / events), written - distinct,
                1e9 * usage.cpu_seconds / max(written, 1), usage.peak_mib,
                workload_seconds(usage.output) / alone, size / max(written, 1)]

    def rows(workload: list[str]) -> Iterator[list[str]]:
        [alone] = medians([workload_seconds(finish(start(workload)).output)] for _ in range(5))
        for name, recorder in {**RECORDERS, **COMPRESSING}.items():
            lost, twice, cpu, memory, slowdown, size = medians(
                once(recorder, workload, alone) for _ in range(options.runs))
            yield [f"`{name}`", f"{lost:.3g}%", f"{twice:,.0f}", f"{cpu:,.0f} ns",
                   f"{memory:.0f} MiB", f"{slowdown:.1f}x", f"{size:.1f}"]

    for threads in options.threads:
        print_table(
            f"{events:,} events from {threads:,} threads",
            ["Recorder", "Lost", "Duplicates", "CPU per record", "Peak memory", "Slowdown",
             "Bytes per record"],
            rows([STRESS, "syscalls", "-n", str(events), "-t", str(threads), "--report"]))


def attached(recorder: list[str], *workload: str) -> "list[subprocess.Popen[str]]":
    """A workload and its recorder, once that is recording."""
    target = start([STRESS, *workload, "--gate"])
    assert target.stdin and target.stdout and target.stdout.readline()
    # A timer command is launched only when all is attached.
    process = start([*recorder, *output(), "-e", EVENT, "-p", str(target.pid), "--",
                     "sh", "-c", "echo; exec cat"])
    assert process.stdout and process.stdout.readline()
    print(file=target.stdin, flush=True)
    return [target, process]


def exits(options: argparse.Namespace) -> None:
    def once(recorder: list[str]) -> list[float]:
        target, process = attached(recorder, "stagger", "-n", "2000", "-t", "2000", "--ms", "4000")
        target.wait()
        process.send_signal(signal.SIGINT)
        return [finish(process).cpu_seconds]

    print_table("2,000 attached threads exit one by one", ["Recorder", "CPU"], (
        [f"`{name}`", f"{medians(once(words) for _ in range(options.runs))[0]:.2f} s"]
        for name, words in PAIR.items()))


def stop(options: argparse.Namespace) -> None:
    def once(recorder: list[str]) -> list[float]:
        target, process = attached(recorder, "syscalls", "-n", str(10**12), "-t", "64")
        time.sleep(1)
        began = time.monotonic()
        process.send_signal(signal.SIGINT)
        process.wait()
        seconds = time.monotonic() - began
        target.kill()
        target.wait()
        return [seconds]

    print_table("From SIGINT to exit, in a flood from 64 threads", ["Recorder", "Time"], (
        [f"`{name}`", f"{medians(once(words) for _ in range(options.runs))[0]:.2f} s"]
        for name, words in PAIR.items()))


def unprivileged(options: argparse.Namespace) -> None:
    def once(recorder: list[str]) -> list[float]:
        finish(start([*recorder, *output(), "-e", "cpu-clock", "-c", "20000", "--",
                      STRESS, "spin", "-t", "1000", "--ms", "5000"], user=NOBODY))
        report = subprocess.run(["perf", "report", "-f", "--stdio", "-s", "pid", "-i", str(DATA)],
                                capture_output=True, text=True).stdout
        lost = sum(map(int, re.findall(r"Total Lost Samples: (\d+)", report)))
        return [100 * lost / (lost + count_samples(DATA)[0])]

    print_table("Without root: cpu-clock at 50 kHz over 1,000 threads", ["Recorder", "Lost"], (
        [f"`{name}`", f"{medians(once(words) for _ in range(options.runs))[0]:.3g}%"]
        for name, words in PAIR.items()))


def script(options: argparse.Namespace) -> None:
    def once(program: str) -> list[float]:
        began = time.monotonic()
        usage = finish(subprocess.Popen(
            [program, "script", "-i", str(DATA), "-F", "tid,cpu,time", "--ns"],
            stdout=subprocess.DEVNULL, text=True))
        return [time.monotonic() - began, usage.peak_mib]

    def rows() -> Iterator[list[str]]:
        for samples, programs in ((3_000_000, ["./collect", "perf"]), (30_000_000, ["./collect"])):
            finish(start([*COLLECT, *output(), "-e", EVENT, "--",
                          STRESS, "syscalls", "-n", str(samples), "-t", "64"]))
            for program in programs:
                seconds, memory = medians(once(program) for _ in range(options.runs))
                yield [f"`{Path(program).name} script`", f"{samples:,}", f"{seconds:.2f} s",
                       f"{memory:.0f} MiB"]

    print_table("Printing tid, cpu and time", ["Reader", "Samples", "Time", "Peak memory"], rows())


def latency(options: argparse.Namespace) -> None:
    target = start([sys.executable, "-c", "import os\nwhile input(): os.getppid()"])
    tracer = start(["./collect", "trace", "-e", EVENT, "-p", str(target.pid), "--",
                    "sh", "-c", "echo; exec cat"])
    assert tracer.stdout and tracer.stdout.readline()
    delays = []
    for call in range(20 * options.runs):
        time.sleep(call % 20 / 1000)
        began = time.monotonic()
        print("call", file=target.stdin, flush=True)
        tracer.stdout.readline()
        delays.append(1000 * (time.monotonic() - began))
    target.communicate("\n")
    tracer.communicate()
    print_table("From an event to its line", ["Command", "Median", "Longest"], [
        ["`collect trace`", f"{statistics.median(delays):.0f} ms", f"{max(delays):.0f} ms"]])


def main() -> None:
    benchmarks = {each.__name__: each
                  for each in (flood, exits, stop, unprivileged, script, latency)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="BENCHMARK",
                        help=f"{', '.join(benchmarks)} (default: all)")
    parser.add_argument("--bin", type=Path, default=Path(__file__).parent / "../build/release/bin")
    parser.add_argument("--dir", default="/var/tmp", help="a directory on the disk to write to")
    parser.add_argument("--events", type=int, default=2_000_000)
    parser.add_argument("--threads", type=int, nargs="+", default=[2, 1000])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--in-namespace", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.names) - set(benchmarks):
        parser.error(f"unknown benchmark {unknown.pop()}")
    if os.geteuid() != 0 or not (options.bin / "collect").exists() or not shutil.which("perf"):
        parser.error("run it as root, after tools/scripts/demo and `tools/scripts/setup test`")
    if not options.in_namespace:
        # perf mounts tracefs and leaves it there.
        os.execvp("unshare", ["unshare", "-m", sys.executable, *sys.argv, "--in-namespace"])

    with tempfile.TemporaryDirectory(dir=options.dir) as directory:
        for program in ("collect", "collect-stress"):
            shutil.copy(options.bin / program, directory)
        os.chmod(directory, 0o755)
        os.chdir(directory)
        for name in options.names or benchmarks:
            benchmarks[name](options)


if __name__ == "__main__":
    main()
