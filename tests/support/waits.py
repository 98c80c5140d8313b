"""Reads a recording of waits through `perf script`."""

import re
from dataclasses import dataclass

import viewers

STACK_EVENTS = ("wait-end-stack", "wait-start-stack")
HEADING = re.compile(r"\s*(.*?) +(-?\d+)/(-?\d+) +\[\d+\] +(\d+)\.(\d{9}): +(?:\d+ +)?(\S+): ")
RAW = re.compile(r"\s+(?:BPF output: )?[0-9a-f]{4}: ((?:[0-9a-f]{2} )+)")


@dataclass
class Sample:
    comm: str
    pid: int
    tid: int
    ns: int
    event: str
    raw: bytes = b""
    # The lines of its stack, innermost first.
    frames: str = ""


def samples(path, frames=True):
    found = []
    for row in viewers.script(path, "+pid", "--no-inline" if frames else "-G", quiet=False):
        if heading := HEADING.match(row):
            comm, pid, tid, seconds, nanoseconds, event = heading.groups()
            found.append(Sample(comm, int(pid), int(tid), int(seconds + nanoseconds), event))
        elif raw := RAW.match(row):
            found[-1].raw += bytes.fromhex(raw[1])
        else:
            found[-1].frames += row + "\n"
    return found
