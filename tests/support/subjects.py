"""Builds of subject.cpp, whose stack is known, and the names that `collect script` finds."""

import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import viewers
from harness import EVENT, children, wait_for

SOURCE = Path(__file__).with_name("subject.cpp")
LEAF = "subject::Box<long>::leaf"
CALLERS = [LEAF, "subject::finish", "subject::ends_in_a_call", "main"]
INLINED = ["subject::innermost", "subject::folded"]
# Another build of the same program.
REBUILT = ("-fno-omit-frame-pointer", "-fno-align-functions")
NO_ID = "-Wl,--build-id=none"


@functools.cache
def compiled(*flags):
    """The result is a TemporaryDirectory, which lasts until the tests end."""
    folder = tempfile.TemporaryDirectory()
    subprocess.run(["g++", "-O2", "-g", *flags, SOURCE, "-o", f"{folder.name}/subject"], check=True)
    return folder


def place(lab, *flags):
    """Puts a build of the subject into the test's directory, as a new file."""
    (lab.dir / "subject").unlink(missing_ok=True)
    return Path(shutil.copy(f"{compiled(*flags).name}/subject", lab.dir))


def samples(lab, *words, warning="", path="perf.data", **options):
    out, warnings = lab.run(lab.collect, "script", "-i", path, "--json", *words, **options)
    warnings = viewers.without_missed_periods(warnings)
    assert warning in warnings and bool(warning) == bool(warnings), warnings
    return [json.loads(line) for line in out.splitlines()]


def names(sample):
    return [frame["sym"] for frame in sample["callchain"] if frame["dso"] != "[kernel.kallsyms]"]


def record(lab, *command, mode="dwarf", **options):
    return lab.record("-e", EVENT, "--call-graph", mode, *command, **options)


def stack(lab, *words, **options):
    """The innermost frames of the only sample."""
    [sample] = samples(lab, *words, **options)
    return names(sample)[:6]


def notes_of(summary):
    """Without the one that a busy machine can add to any run."""
    return [note for note in summary["notes"] if "a real-time task holds" not in note]


def file_process(recorder):
    return wait_for(lambda: children(recorder.pid).get("collect/files"), "collect/files")


def is_held(recorder, name):
    """Whether the recorder has opened a file of this name, which it does when it hears of a map."""
    fds = Path(f"/proc/{file_process(recorder)}/fd")
    try:
        return any(re.search(name, os.readlink(fd)) for fd in fds.iterdir())
    except FileNotFoundError:
        return False


def wait_until_held(recorder, name):
    wait_for(lambda: is_held(recorder, name), f"{name} to be opened")
