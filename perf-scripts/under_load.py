"""What recording loses and costs while events pour in."""

import re
import subprocess

from measure import (COLLECT, DATA, EVENT, PAIR, PERF, STRESS, Settings, calls, count_samples,
                     finish, output, start, workload_seconds)
from results import at_most, plot, repeat

NOBODY = 65534
LOST, TWICE, CPU = "Lost, %", "Duplicates", "CPU per record, ns"
TUNED = ["-r", "1", "-m", "16M"]


def modes(*flag_sets: list[str]) -> dict[str, list[str]]:
    return {" ".join(["perf record", *flags]): [*PERF, *flags] for flags in flag_sets}


def flood_once(recorder: list[str], events: int, threads: int) -> dict[str, float]:
    usage = finish(start([*recorder, *output(), "-e", EVENT, "--", *calls(events, threads)]))
    written, distinct = count_samples(recorder)
    size = sum(path.stat().st_size for path in DATA.parent.rglob("*") if path.is_file())
    return {LOST: 100 * (1 - distinct / events), TWICE: written - distinct,
            CPU: 1e9 * usage.cpu_seconds / max(written, 1),
            "Bytes per record": size / max(written, 1)}


def flood(settings: Settings) -> None:
    for threads in settings.threads:
        others = (["--threads"], TUNED, [*TUNED, "--threads"]) if threads in (2, 1000) else ()
        table = repeat(f"{settings.events:,} events from {threads:,} threads", settings.runs,
                       {**PAIR, **modes(*others)},
                       lambda recorder: flood_once(recorder, settings.events, threads))
        ours = table.rows["collect record"]
        at_most("Lost or duplicated", max(*ours[LOST].values, *ours[TWICE].values), 0)
        if others:
            at_most("CPU against perf's best", ours[CPU].median / table.best_of_perf(CPU), 1 / 3)
        plot(table, [LOST, CPU], settings.plots / f"flood-{threads}.svg")


def compressed(settings: Settings) -> None:
    table = repeat(f"{settings.events:,} events from 64 threads", settings.runs,
                   {"collect record -z": [*COLLECT, "-z"],
                    **modes(["--threads", "-z"], [*TUNED, "--threads", "-z"])},
                   lambda recorder: flood_once(recorder, settings.events, 64))
    ours = table.median("collect record -z", CPU)
    at_most("CPU against --threads -z", ours / table.median("perf record --threads -z", CPU), 1 / 2)
    at_most("CPU against perf's best", ours / table.best_of_perf(CPU), 1 / 2)
    plot(table, [LOST, CPU], settings.plots / "compressed.svg")


def timer_losses(recorder: list[str]) -> dict[str, float]:
    """Nobody knows how many timer samples there were, so this takes the file's word for loss."""
    stats = subprocess.run(["perf", "report", "-f", "--stats", "-i", str(DATA)],
                           capture_output=True, text=True).stdout
    by_event = stats.partition("cpu-clock")[2]
    lost = sum(map(int, re.findall(r"LOST_SAMPLES events:\s+(\d+)", by_event)))
    overflows = sum(map(int, re.findall(r" LOST events:\s+(\d+)", stats)))
    written, distinct = count_samples(recorder)
    return {LOST: 100 * lost / (lost + written), TWICE: written - distinct,
            "Ring overflows": overflows}


def stacks(settings: Settings) -> None:
    def once(recorder: list[str]) -> dict[str, float]:
        finish(start([*recorder, *output(), "-e", "cpu-clock", "-F", "10000", "--call-graph",
                      "dwarf,16384", "--", STRESS, "spin", "-t", "64", "--ms", "3000"]))
        return timer_losses(recorder)

    ours = repeat("16 KiB stacks at 10 kHz, 64 threads, 3 s", settings.runs,
                  {**PAIR, **modes(TUNED)}, once).rows["collect record"]
    at_most("Lost or duplicated", max(*ours[LOST].values, *ours[TWICE].values), 0)


def unprivileged(settings: Settings) -> None:
    def once(recorder: list[str]) -> dict[str, float]:
        finish(start([*recorder, *output(), "-e", "cpu-clock", "-c", "20000", "--",
                      STRESS, "spin", "-t", "1000", "--ms", "5000"], user=NOBODY))
        return timer_losses(recorder)

    table = repeat("Without root: 50 kHz over 1,000 threads", settings.runs, PAIR, once)
    at_most("Lost, %", table.median("collect record", LOST), 0.5)


def slowdown(settings: Settings) -> None:
    def once(prefix: list[str]) -> dict[str, float]:
        output()
        return {"Run time, s": workload_seconds(finish(start([*prefix, *workload])))}

    workload = calls(settings.events, 2)
    recorders = {"collect record": COLLECT, "collect record -z": [*COLLECT, "-z"],
                 **modes([*TUNED, "--threads"])}
    cases: dict[str, list[str]] = {
        "not traced": [], "drained and discarded": ["./collect-discard", EVENT],
        **{name: [*words, "-o", str(DATA), "-e", EVENT, "--"] for name, words in recorders.items()},
    }
    table = repeat("The workload, 2 threads", 3 * settings.runs, cases, once)
    at_most("Against discarding", table.median("collect record", "Run time, s")
            / table.median("drained and discarded", "Run time, s"), 1.05)
    plot(table, ["Run time, s"], settings.plots / "slowdown.svg")


def memory(settings: Settings) -> None:
    def once(case: tuple[list[str], int]) -> dict[str, float]:
        usage = finish(start([*case[0], *output(), "-e", EVENT, "--", *calls(case[1], 64)]))
        return {"Peak without rings, MiB": usage.peak_mib}

    repeat("Memory, 64 threads", settings.runs, {
        f"{name}, {events:,} events": (words, events)
        for name, words in PAIR.items() for events in (settings.events, 10 * settings.events)
    }, once)
