"""Machines with PMUs that this one lacks: a sysfs tree, and the rules of fake_pmu/ to go with it.

    machine = fake_machines.intel_hybrid(lab)
    lab.record("-e", "cycles", "true", env=machine.env)

Every hardware event counts nanoseconds, as cpu-clock does; instructions count `ipc` times that. On
a machine with two kinds of core, the first CPU is of one kind and the others are of the second.
"""

import os
import shutil
from dataclasses import dataclass, field

from harness import CPUS

X86_FORMAT = {"event": "config:0-7", "umask": "config:8-15"}
TOPDOWN = {"slots": "event=0x00,umask=0x4", "topdown-retiring": "event=0x00,umask=0x80",
           "topdown-bad-spec": "event=0x00,umask=0x81", "topdown-fe-bound": "event=0x00,umask=0x82",
           "topdown-be-bound": "event=0x00,umask=0x83"}
ARM_EVENTS = {"cpu_cycles": "event=0x0011", "inst_retired": "event=0x0008",
              "br_retired": "event=0x0021", "br_mis_pred": "event=0x0010",
              "l1d_cache": "event=0x0004", "l1d_cache_refill": "event=0x0003"}
IMC_EVENTS = {"cas_count_read": "event=0x04,umask=0x03", "cas_count_write": "event=0x04,umask=0x0c"}


@dataclass
class Pmu:
    name: str
    driver: str
    type: int
    counters: int
    cpus: list = field(default_factory=list)
    events: dict = field(default_factory=dict)
    ipc: int = 2
    interrupt: bool = True


class Machine:
    def __init__(self, lab, pmus, linux="7.3"):
        self.root = lab.dir / "fake-sysfs"
        lines = [linux.replace(".", " ")]
        for pmu in pmus:
            self.describe(pmu)
            numbers = [pmu.type, pmu.counters, pmu.ipc, "slots" in pmu.events, pmu.interrupt]
            lines.append(" ".join([pmu.driver, *(str(int(n)) for n in numbers + pmu.cpus)]))
        self.write("machine", "\n".join(lines))
        self.sysctl("nmi_watchdog", 0)
        # A copy, which an ordinary user can reach.
        library = shutil.copy(lab.programs.workloads / "libfake_pmu.so", self.root)
        self.env = {**os.environ, "LD_PRELOAD": library, "SYSFS_PATH": str(self.root)}

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_name("new").write_text(f"{text}\n")
        path.with_name("new").replace(path)

    def sysctl(self, name, value):
        """Sets nmi_watchdog or perf_event_max_sample_rate, also during a run."""
        self.write(f"sysctl/{name}", value)

    def lower_sample_rate(self, after_opens, to):
        """As perf_sample_event_took does at any time: once so many events that have a frequency
        have been opened, and one more is asked for."""
        self.sysctl("fake_opens_before_lowering", after_opens)
        self.sysctl("fake_lowered_rate", to)

    def describe(self, pmu):
        files = {"type": pmu.type}
        if pmu.cpus:
            files["cpumask" if pmu.driver == "uncore" else "cpus"] = ",".join(map(str, pmu.cpus))
        formats = {"event": "config:0-15"} if pmu.driver == "arm" else X86_FORMAT
        files.update({f"format/{name}": bits for name, bits in formats.items()})
        files.update({f"events/{name}": terms for name, terms in pmu.events.items()})
        for name, text in files.items():
            self.write(f"bus/event_source/devices/{pmu.name}/{name}", text)


def intel(lab, **machine):
    """Four general counters, topdown metrics, and two memory controllers."""
    controllers = [Pmu(f"uncore_imc_{n}", "uncore", 120 + n, 4, CPUS[:1], IMC_EVENTS)
                   for n in range(2)]
    return Machine(lab, [Pmu("cpu", "intel", 4, 4, events=TOPDOWN), *controllers], **machine)


def intel_hybrid(lab, **machine):
    return Machine(lab, [
        Pmu("cpu_core", "intel", 4, 8, CPUS[:1], TOPDOWN, ipc=3),
        Pmu("cpu_atom", "intel", 110, 6, CPUS[1:], {"topdown-retiring": "event=0xc2"}, ipc=1),
    ], **machine)


def amd(lab, **machine):
    return Machine(lab, [Pmu("cpu", "amd", 4, 6)], **machine)


def big_little(lab, interrupt=True, **machine):
    return Machine(lab, [
        Pmu("armv8_cortex_a53", "arm", 108, 6, CPUS[:1], ARM_EVENTS, 1, interrupt),
        Pmu("armv8_cortex_a72", "arm", 109, 6, CPUS[1:], ARM_EVENTS, 3, interrupt),
    ], **machine)
