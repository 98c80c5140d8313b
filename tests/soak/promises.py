"""The four promises of docs/architecture.md, as checks on what a run leaves behind."""

import collections
import functools
import re
import resource
import struct
from dataclasses import dataclass
from pathlib import Path

import viewers
from harness import state, status_kib, threads, wait_for

# What the messages must say for each kind of loss.
CAUSES = {"lost_in_ring": "the readers fell behind|a dump had paused the rings",
          "lost_in_buffer": "the output fell behind"}
END_OF_DATA = struct.pack("IHH", 68, 0, 8) * 3
MIB = 1 << 20

Sample = collections.namedtuple("Sample", "comm tid cpu time event")


@dataclass
class Scope:
    """Which samples a recorder was asked for, and which of them are the trial's own."""

    events: list
    # The workload's name.
    name: str
    # Whether other programs on the machine can add samples, and so loss.
    shared: bool = False

    def own(self, samples):
        return [row for row in samples if not self.shared or row.comm == self.name]


def read_samples(files, quiet):
    """Promise 2, and that nothing is there twice."""
    rows = [Sample(*row.strip().rsplit(None, 4)) for path in files
            for row in viewers.script(path, ",".join(Sample._fields), "-G", quiet=quiet)]
    assert len({(row.tid, row.time, row.event) for row in rows}) == len(rows), "duplicates"
    return rows


def count_by_cpu(samples, event):
    return collections.Counter(int(row.cpu[1:-1]) for row in samples if row.event == event + ":")


def read_loss(path):
    if viewers.is_finished(path):
        text = viewers.perf("report", "--stats", path=path, quiet=False).split("stats:", 2)[-1]
        return sum(map(int, re.findall(r"LOST_SAMPLES events:\s+(\d+)", text)))
    text = viewers.perf("report", "--stdio", "-s", "comm", "-g", "none", path=path, quiet=False)
    return sum(map(int, re.findall(r"Total Lost Samples: (\d+)", text)))


def check_names(samples, name):
    """A renaming thread is called job-N for its event number N alone, so N rises with time."""
    latest = {}
    for row in sorted(samples, key=lambda row: float(row.time[:-1])):
        if row.comm not in (name, "sh"):
            assert re.fullmatch(r"job-\d+", row.comm), row
            assert int(row.comm[4:]) > latest.get((row.tid, row.event), -1), row
            latest[row.tid, row.event] = int(row.comm[4:])


def check_finished(summary, messages, files, scope, tally):
    """Promises 1, 2 and 4, for a run that ended in order."""
    process_loss = summary["process_records"]["lost"]
    samples = read_samples(files, quiet=summary["lost"] + process_loss == 0)
    assert [event["name"] for event in summary["events"]] == scope.events
    exact = not scope.shared and not any("upper bound" in note for note in summary["notes"])
    for event in summary["events"]:
        recorded = collections.Counter({cpu["cpu"]: cpu["recorded"] for cpu in event["cpus"]})
        lost = collections.Counter({cpu["cpu"]: cpu["lost"] for cpu in event["cpus"]})
        assert count_by_cpu(samples, event["name"]) == recorded
        own = count_by_cpu(scope.own(samples), event["name"])
        tally.check(own, at_least=False)
        # Without its process records, a sample of ours cannot be told from another program's.
        tally.check((recorded if process_loss else own) + lost, at_most=exact)
    assert len(samples) == summary["recorded"]
    assert sum(summary[cause] for cause in CAUSES) == summary["lost"]
    for cause, words in CAUSES.items():
        assert bool(re.search(words, messages)) == (summary[cause] > 0)
    if process_loss:
        assert "process records were lost" in messages
    else:
        check_names(scope.own(samples), scope.name)
        if summary["lost"]:
            assert sum(map(read_loss, files)) == summary["lost"]


def check_killed(lab, files, scope, tally):
    """Promise 2 after SIGKILL, and as much of promise 1 as holds without a summary."""
    readable = []
    for path in files:
        # A kill between the two last writes is the one case that needs repair.
        if path.name != "stream" and not viewers.is_finished(path) \
                and END_OF_DATA in path.read_bytes():
            lab.run(lab.collect, "repair", "-i", path, "-o", path := lab.dir / "repaired")
        readable.append(path)
    samples = read_samples(readable, quiet=False)
    for event in scope.events:
        tally.check(count_by_cpu(scope.own(samples), event), at_least=False)
    return len(samples)


@functools.cache
def is_sanitized(program):
    return bool(re.search(rb"__[at]san_init", program.read_bytes()))


def check_at_rest(pid, allowance):
    """Promise 3, between bursts: no thread spins, and memory is within what the flags allow."""
    for tid, name in threads(pid).items():
        wait_for(lambda: state(tid) in ("S", None), f"{name} to sleep")
    # A sanitizer has memory of its own, and can make one pass outlast the watchdog's second.
    if not is_sanitized(Path(f"/proc/{pid}/exe").readlink()):
        assert status_kib(pid, "RssAnon") * 1024 < allowance
        # Each time that the watchdog fires, the kernel raises this limit.
        assert resource.prlimit(pid, resource.RLIMIT_RTTIME)[0] <= 1_000_000
