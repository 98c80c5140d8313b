#!/usr/bin/python3 -B
"""Runs collect beside perf. Prints Markdown tables of medians and ranges, and draws plots."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import exports
import fixed_costs
import lines
import off_cpu
import overhead
import reading
import regression
import relay
import simulated
import tracing
import under_load
import why
from measure import OTHER_BUILD, Settings

BUILD = Path(__file__).resolve().parents[1] / "build"
PROGRAMS = ("collect", "collect-stress", "collect-discard", "collect-simulate")
BENCHMARKS = {each.__name__: each for each in (
    overhead.overhead, overhead.server,
    under_load.flood, under_load.stacks, under_load.compressed, under_load.slowdown,
    under_load.memory, under_load.unprivileged,
    fixed_costs.startup, fixed_costs.attach, fixed_costs.idle, fixed_costs.exits, fixed_costs.stop,
    relay.relay, off_cpu.pgbench, why.why, tracing.trace, lines.srcline, exports.export,
    simulated.rings, simulated.writer, reading.script, reading.report, reading.latency)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="BENCHMARK",
                        help=f"{', '.join(BENCHMARKS)} (default: all)")
    parser.add_argument("--bin", type=Path, default=BUILD / "release/bin")
    parser.add_argument("--against", type=Path, metavar="COLLECT",
                        help="instead, compare with this other build of collect")
    parser.add_argument("--dir", default="/var/tmp", help="a directory on the disk to write to")
    parser.add_argument("--plots", type=Path, default=BUILD / "plots", help="where the plots go")
    parser.add_argument("--events", type=int, default=4_000_000)
    parser.add_argument("--threads", type=int, nargs="+", default=[2, 64, 1000, 5000])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--in-namespace", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"unknown benchmark {unknown.pop()}")
    if os.geteuid() != 0 or not (options.bin / "collect").exists() or not shutil.which("perf"):
        parser.error("run it as root, after tools/scripts/demo and `tools/scripts/setup test`")
    if not options.in_namespace:
        # perf mounts tracefs and leaves it there.
        os.execvp("unshare", ["unshare", "-m", sys.executable, "-B", sys.argv[0], "--in-namespace",
                              *sys.argv[1:]])

    options.plots.mkdir(parents=True, exist_ok=True)
    settings = Settings(options.runs, options.events, options.threads, options.plots.resolve())
    with tempfile.TemporaryDirectory(dir=options.dir) as directory:
        for program in PROGRAMS:
            shutil.copy(options.bin / program, directory)
        if options.against:
            shutil.copy(options.against, Path(directory, OTHER_BUILD))
        os.chmod(directory, 0o755)
        os.chdir(directory)
        # The build-id cache goes with the rest.
        os.environ["HOME"] = directory
        if options.against:
            return regression.regression(settings)
        for name in options.names or BENCHMARKS:
            BENCHMARKS[name](settings)


if __name__ == "__main__":
    main()
