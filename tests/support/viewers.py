"""Reads recordings with programs that are not ours."""

import collections
import re
import subprocess

from harness import EVENT


def perf(*words, path, quiet=True):
    done = subprocess.run(
        ["perf", *words, "--force", "-i", str(path)], capture_output=True, stdin=subprocess.DEVNULL
    )
    messages = done.stderr.decode(errors="replace")
    assert done.returncode == 0, messages
    assert not quiet or messages == "", messages
    assert "out of order" not in messages
    return done.stdout.decode(errors="replace")


def script(path, fields, *words, quiet=True):
    return perf("script", "-F", fields, "--ns", *words, path=path, quiet=quiet).splitlines()


def distinct(*paths, pid=None, quiet=True):
    """How many samples the files hold, having checked that none is there twice."""
    rows = [row for path in paths for row in script(path, "pid,tid,time", quiet=quiet)]
    if pid is not None:
        rows = [row for row in rows if row.lstrip().startswith(f"{pid}/")]
    assert len(set(rows)) == len(rows)
    return len(rows)


def count_by(path, field, quiet=True):
    return collections.Counter(row.strip() for row in script(path, field, "-G", quiet=quiet))


def functions(path, quiet=True):
    rows = script(path, "ip,sym", "-G", quiet=quiet)
    return collections.Counter(row.split(None, 1)[1].strip() for row in rows)


def record_counts(path):
    """How many records there are of each type."""
    totals = perf("report", "--stats", path=path, quiet=False).split("stats:")[1]
    return collections.Counter({k: int(n) for k, n in re.findall(r"(\w+) events:\s+(\d+)", totals)})


def lost_samples(path, event=EVENT):
    section = perf("report", "--stats", path=path, quiet=False).split(f"\n{event} stats:")[1]
    found = re.search(r"LOST_SAMPLES events:\s+(\d+)", section.split("stats:")[0])
    return int(found[1]) if found else 0


def without_missed_periods(warnings):
    """On a busy machine any cpu-clock recording may have these."""
    return re.sub(r"(?m)^collect: warning: [\d,]+ missed periods.*\n", "", warnings)


def attrs(path, quiet=True):
    """Each event's name and its attr's fields."""
    events = []
    for line in perf("evlist", "-v", path=path, quiet=quiet).splitlines():
        if not line.startswith("#"):
            name, _, fields = re.sub(r"{ (\w+), \w+ }", r"\1", line).partition(": ")
            events.append((name, dict(field.split(": ") for field in fields.split(", "))))
    return events


def build_ids(path):
    rows = perf("buildid-list", path=path).splitlines()
    return {row.split(None, 1)[1]: row.split()[0] for row in rows}


def ids_in_maps(path, program):
    """What the program's MMAP2 records give as its build id; None for a record without one."""
    rows = script(path, "comm", "--show-mmap-events", quiet=False)
    return {re.search(r" <(\w*)>|$", row)[1] for row in rows if row.endswith(f"/{program}")}


def build_id_of(binary):
    notes = subprocess.check_output(["readelf", "-n", binary], text=True)
    return re.search(r"Build ID: (\w+)", notes)[1]


def is_finished(path):
    with open(path, "rb") as file:
        return int.from_bytes(file.read(16)[8:], "little") == 104
