"""Other people's programs read our files, and find names in them."""

import ctypes
import glob
import gzip
import json
import platform
import re
import shutil
import struct

import pytest

import viewers
from harness import CPUS, EVENT


def test_perf_report_names_user_and_kernel_functions(lab):
    lab.record("-g", "--", "sh", "-c", f"{lab.stress} spin --ms 500; {lab.stress} faults -n 20000")
    report = viewers.perf("report", "--stdio", "--no-children", "-g", "none", path=lab.data)
    rows = [row for row in report.splitlines() if row.strip() and not row.startswith("#")]
    assert "stress_hot_function" in rows[0]
    assert any(re.search(r"\[kernel.kallsyms\] +\[k\] [a-z_]{5}", row) for row in rows)
    assert viewers.build_ids(lab.data)[str(lab.stress)] == viewers.build_id_of(lab.stress)
    assert "[kernel.kallsyms]" in viewers.build_ids(lab.data)
    assert lab.data.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("flags", [["-g"], ["-e", EVENT],
                                   ["--switch-events", "-k", "mono"]])
def test_samply_and_hotspot_find_every_sample(lab, flags):
    parser = glob.glob("/usr/lib/*/libexec/hotspot-perfparser")
    if not parser or not shutil.which("samply"):
        pytest.skip("needs samply and hotspot-perfparser")
    recorded = lab.record(*flags, lab.stress, "syscalls", "-n", 100_000, "-t", 2)["recorded"]
    assert recorded > 10

    out, _ = lab.run(parser[0], "--input", lab.data, "--print-stats")
    assert int(re.search(r"samples: (\d+)", out)[1]) == recorded
    lab.run("samply", "import", "--save-only", "-o", "profile.json.gz", lab.data)
    profile = json.loads(gzip.decompress((lab.dir / "profile.json.gz").read_bytes()))
    found = sum(thread["samples"]["length"] for thread in profile["threads"])
    # With context switches, it adds samples of its own for the time off the CPU.
    assert found >= recorded if "--switch-events" in flags else found == recorded


def test_tracepoint_payloads_are_decoded(lab):
    lab.record("-e", "sched:sched_process_exec", lab.stress, "syscalls", "-n", 1)
    [row] = viewers.script(lab.data, "trace:trace")
    assert f"filename={lab.stress}" in row


@pytest.mark.parametrize("target", ["-p", "-a", "-C"])
def test_running_tasks_are_described(lab, target):
    workload = lab.gated("spin", "--ms", 300, "-t", 2 * len(CPUS))
    values = {"-p": [workload.pid], "-a": [], "-C": [CPUS[-1]]}
    if target == "-C":
        lab.run("taskset", "--all-tasks", "--cpu-list", "--pid", CPUS[-1], workload.pid)
    recorder = lab.start("-e", "cpu-clock", target, *values[target])
    workload.tell()
    workload.wait()
    recorder.interrupt()
    rows = viewers.script(lab.data, "comm,ip,sym", f"--pid={workload.pid}")
    hot = [row for row in rows if re.match(r"\s*collect-stress .* stress_hot_function", row)]
    assert len(hot) > len(rows) / 2 > 0


def test_dwarf_unwinds_without_frame_pointers(lab):
    lab.record("-F", 997, "--call-graph", "dwarf,64000", "-g", "-o", "perf.data",
               lab.programs.workloads / "collect-stress-nofp", "spin", "--ms", 200)
    stacks = "\n".join(viewers.script(lab.data, "ip,sym", "--no-inline")).split("\n\n")
    hot = [stack for stack in stacks if "stress_hot_function" in stack]
    assert len(hot) > 10
    assert all(re.search("stress_hot_caller.*start_thread", stack, re.S) for stack in hot)


def bpf(command, attr):
    number = {"x86_64": 321}.get(platform.machine(), 280)
    buffer = ctypes.create_string_buffer(attr, 128)
    result = ctypes.CDLL(None, use_errno=True).syscall(number, command, buffer, 128)
    if result < 0:
        pytest.skip(f"bpf(2) fails with errno {ctypes.get_errno()}")
    return result


@pytest.mark.parametrize("flags", [[], ["--no-bpf-event"]])
def test_bpf_programs_that_are_already_loaded_are_named(lab, flags):
    # A socket filter that adds up 2,000 ones.
    steps = [(0xB7, 0, 0, 0)] + [(0x07, 0, 0, 1)] * 2000 + [(0x95, 0, 0, 0)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("BBhi", *step) for step in steps))
    licence, packet = ctypes.create_string_buffer(b"MIT"), ctypes.create_string_buffer(64)
    program = bpf(5, struct.pack("IIQQ24x16s", 1, len(steps), ctypes.addressof(code),
                                 ctypes.addressof(licence), b"adds_ones"))
    with open(program):
        recorder = lab.start("-e", "cpu-clock", "-t", ctypes.CDLL(None).gettid(), *flags)
        bpf(10, struct.pack("IIIIQQI", program, 0, 64, 0, ctypes.addressof(packet), 0, 300_000))
        recorder.interrupt()
    # The program is gone by now, so only the file can know its name.
    names = [name for name in viewers.functions(lab.data) if name.endswith("_adds_ones")]
    assert len(names) == (0 if flags else 1)
