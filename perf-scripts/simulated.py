"""The real pipeline over rings in ordinary memory, where no kernel limits the rate."""

import json
import os
import subprocess
import time

from measure import DATA, Settings, output
from results import at_least, plot, repeat

MIB = 2**20


def simulate(rings: int, mebibytes: int, *path: str) -> dict[str, float]:
    run: dict[str, float] = json.loads(
        subprocess.check_output(["./collect-simulate", str(rings), str(mebibytes), *path]))
    assert run["recorded"] == run["records"]
    return run


def rings(settings: Settings) -> None:
    def once(count: int) -> dict[str, float]:
        run = simulate(count, 8192)
        return {
            "CPU per record, ns":
                1e9 * (run["reader_seconds"] + run["writer_seconds"]) / run["records"],
            "Reader, % of memcpy": 100 * run["memcpy_seconds"] / run["reader_seconds"],
            "Longest round, ms": 1000 * run["longest_round_seconds"],
            "Rings, MiB": run["ring_bytes"] / MIB, "Pool, MiB": run["pool_bytes"] / MIB,
            "Other memory touched, MiB": (run["peak_bytes"] - run["ring_bytes"]) / MIB}

    table = repeat("Simulated, into a sink that counts", settings.runs,
                   {f"{count} rings": count for count in (2, 64, 256)}, once)
    at_least("A reader against memcpy", table.median("2 rings", "Reader, % of memcpy") / 100, 1 / 2)
    plot(table, ["CPU per record, ns"], settings.plots / "rings.svg")


def writer(settings: Settings) -> None:
    def once(count: int) -> dict[str, float]:
        output()
        if count:
            run = simulate(count, 1024, str(DATA))
            seconds, cpu = run["seconds"], run["writer_seconds"]
            return {"MiB/s": run["bytes"] / MIB / seconds, "Thread busy, %": 100 * cpu / seconds}
        began, cpu = time.monotonic(), sum(os.times()[2:4])
        subprocess.run(["dd", "if=/dev/zero", f"of={DATA}", "bs=4M", "count=256", "oflag=direct",
                        "status=none"], check=True)
        seconds, cpu = time.monotonic() - began, sum(os.times()[2:4]) - cpu
        return {"MiB/s": 1024 / seconds, "Thread busy, %": 100 * cpu / seconds}

    table = repeat("Writing 1 GiB", 2 * settings.runs,
                   {"simulated, 2 rings": 2, "simulated, 256 rings": 256, "dd, direct": 0}, once)
    at_least("The writer against the disk's best run", table.median("simulated, 2 rings", "MiB/s")
             / max(table.rows["dd, direct"]["MiB/s"].values), 0.9)
