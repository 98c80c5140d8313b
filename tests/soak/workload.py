"""A shell that runs bursts of collect-stress on request, and the count of what they make."""

import collections
import signal
from dataclasses import dataclass

from harness import CPUS

STOP_SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
CAPTURES = ["perf", "auto", "bpf"]
SHELL = ["sh", "-c", 'echo ready; while read -r line; do eval "$line"; echo done; done']
# Each kind, and the numbers of threads, children, programs or rounds of dlopen that it comes with.
KINDS = {
    "syscalls": [1, 8, 200], "busy": [2, 32], "grow": [4, 300], "threads": [20, 400],
    "forks": [10, 150], "stagger": [8, 200], "execs": [5, 40],
    "relay": [4, 50], "renames": [1, 8], "plugins": [2, 40],
}


@dataclass
class Burst:
    kind: str
    events: int
    width: int
    cpu: int | None

    @staticmethod
    def choose(chance, sizes, kinds):
        kind = chance.choice(kinds)
        # A rename comes with each event, and its record is as large as a sample.
        events = min(chance.choice(sizes), 2000 if kind == "renames" else max(sizes))
        return Burst(kind, events, chance.choice(KINDS[kind]),
                     chance.choice([None, chance.choice(CPUS)]))

    def line(self, stress):
        program = stress if self.cpu is None else f"taskset -c {self.cpu} {stress}"
        if self.kind == "execs":
            each = self.events // self.width
            return f"for i in $(seq {self.width}); do {program} syscalls -n {each}; done"
        return f"{program} {self.kind} -n {self.events} -t {self.width} --ms 30"

    def by_cpu(self):
        """The events on each CPU; under None, those that may fall on any."""
        if self.kind == "execs":
            return {self.cpu: self.events // self.width * self.width}
        if self.kind == "grow" and self.cpu is None:
            return dict.fromkeys(CPUS, self.events)
        return {self.cpu: self.events}


class Tally:
    """What a recorder must account for. The bounds differ only if a burst raced with a switch."""

    def __init__(self):
        self.least = collections.Counter()
        self.most = collections.Counter()

    def add(self, burst, certain=True):
        self.most.update(burst.by_cpu())
        if certain:
            self.least.update(burst.by_cpu())

    def check(self, by_cpu, at_least=True, at_most=True):
        found = collections.Counter(by_cpu)
        message = f"found {dict(found)}, not between {dict(self.least)} and {dict(self.most)}"
        if at_least:
            assert found.total() >= self.least.total(), message
            assert all(found[cpu] >= self.least[cpu] for cpu in CPUS), message
        if at_most:
            assert found.total() <= self.most.total(), message
            assert all(found[cpu] <= self.most[cpu] + self.most[None] for cpu in found), message
