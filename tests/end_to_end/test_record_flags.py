"""The flags of perf record that choose parts of a recording, beside perf's own recordings."""

import collections
import itertools
import os
import platform
import re

import pytest

import viewers
from harness import CPUS, EVENT, wait_for

FAULTS = ("-e", "page-faults", "-c", 1)
PARTS = ("-d", "--phys-data", "--data-page-size", "--code-page-size", "--sample-identifier")
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86's registers")


def record_with_both(lab, *words):
    """perf's file, and then collect's."""
    lab.run("perf", "record", "-N", "-o", "theirs", *words)
    lab.record("-N", *words)
    return lab.dir / "theirs", lab.data


def parts_of(attr):
    return set(attr["sample_type"].split("|")) - {"ID", "IDENTIFIER", "CPU"}


def touches(path, fields):
    rows = viewers.script(path, "ip,sym," + fields, quiet=False)
    return [row for row in rows if "stress_touch_page" in row]


@pytest.mark.parametrize("flags", [
    ["-I", "--user-regs", *PARTS, "--running-time", "-g", "--user-callchains"],
    ["-s", "-n", "-c", 1000, "-g", "--kernel-callchains", "--group", "-e", "cs"],
    pytest.param(["-Iax,R15", "--user-regs=SP,ip", "--strict-freq", "-F", 99], marks=on_x86)])
def test_the_attrs_are_perfs(lab, flags):
    keys = ("sample_period", "read_format", "disabled", "sample_regs_intr",
            "sample_regs_user", "exclude_callchain_user", "exclude_callchain_kernel")
    theirs, ours = map(viewers.attrs, record_with_both(lab, "-e", "cpu-clock", *flags, "true"))
    assert [(name, parts_of(attr), [attr.get(key) for key in keys]) for name, attr in ours[:-1]] \
        == [(name, parts_of(attr), [attr.get(key) for key in keys]) for name, attr in theirs]


@on_x86
def test_registers_and_pages_hold_what_perfs_do(lab):
    files = record_with_both(lab, *FAULTS, *PARTS, "-Iip", "--user-regs=di,ip", "--all-cgroups",
                             lab.stress, "faults", "-n", 300)
    for path in files:
        rows = touches(path, "addr,iregs,uregs,phys_addr,data_page_size,code_page_size")
        assert len(rows) == 300
        for row in rows:
            # The page is not there yet, so it has neither a size nor a physical address.
            shape = (r" *(\w+) +.*?(\w+) stress_touch_page +ABI:2 +IP:0x\2 +ABI:2 +DI:0x\1"
                     r" +IP:0x\2 +0 N/A [42][KM]")
            assert re.fullmatch(shape, row), row
    out, _ = lab.run(lab.collect, "script", "-i", lab.data, "-F", "ip,sym")
    assert out.count("stress_touch_page") == 300
    listed = lab.run("perf", "record", "-I?", status=129)[1].splitlines()[0].split()
    for flag in ("-I?", "--user-regs=?"):
        assert lab.run(lab.collect, "record", flag)[0].split() == listed[:22]


@on_x86
def test_dwarf_keeps_the_registers_that_it_unwinds_with(lab):
    lab.record("-N", *FAULTS, "--call-graph", "dwarf", "--user-regs=ax", "-I", "--transaction",
               *PARTS, lab.stress, "faults", "-n", 50)
    assert "... transaction: 0" in viewers.perf("report", "-D", path=lab.data, quiet=False)
    ours = lab.run(lab.collect, "script", "-i", lab.data, "-F", "ip,sym")[0]
    for text in (ours, viewers.perf("script", "-F", "ip,sym", "--no-inline", path=lab.data)):
        stacks = [stack for stack in text.split("\n\n") if "stress_touch_page" in stack]
        assert len(stacks) == 50 and all("start_thread" in stack for stack in stacks)


@pytest.mark.parametrize("flag, in_kernel", [("--user-callchains", False),
                                             ("--kernel-callchains", True)])
def test_call_graphs_keep_to_one_side(lab, flag, in_kernel):
    lab.record("-N", "-e", "raw_syscalls:sys_enter", flag, lab.stress, "syscalls", "-n", 20)
    frames = [row for row in viewers.script(lab.data, "ip,dso") if row.strip()]
    assert len(frames) >= 20 and {"kernel.kallsyms" in row for row in frames} == {in_kernel}


@pytest.mark.parametrize("flags, samples", [([], 20_000), (["-n"], 0)])
def test_each_thread_leaves_its_count(lab, flags, samples):
    summary = lab.record("-N", "-s", *flags, "-e", EVENT, lab.stress, "syscalls", "-n", 20_000,
                         "-t", 16)
    assert (summary["recorded"], summary["lost"]) == (samples, 0)
    # Not the table of `perf report -T`, which is left out when there are no samples.
    dump = viewers.perf("report", "-D", path=lab.data, quiet=False)
    counts = collections.Counter()
    for tid, count in re.findall(r"PERF_RECORD_READ: \d+ (\d+) \S+ (\d+)", dump):
        counts[tid] += int(count)
    assert list(counts.values()) == [1250] * 16


def test_the_threads_of_an_attached_process_show_in_perfs_table(lab):
    target = lab.gated("threads", "-n", 30, "-t", 3)
    recorder = lab.start("-N", "-s", "-e", EVENT, "-p", target.pid)
    target.tell()
    assert recorder.finish()["recorded"] == 30
    table = viewers.perf("report", "-T", "--stdio", path=lab.data, quiet=False).split("TID")[1]
    assert re.findall(rf"{target.pid} +\d+ +(\d+)", table) == ["10"] * 3


def test_bpf_steps_aside_for_parts_that_it_lacks(lab):
    workload = lab.own_stress()
    summary = lab.record("-N", "-a", "-e", EVENT, "--code-page-size",
                         workload, "syscalls", "-n", 100)
    event = summary["events"][0]
    assert (event["capture"], event["capture_reason"]) == (
        "perf", "its samples need more than the payload")
    assert viewers.count_by(lab.data, "comm")[workload.name] == 100


def test_a_toggled_event_keeps_its_parts(lab):
    summary = lab.record(
        "-N", "-e", f"{EVENT}/name=calls/", "-e", "syscalls:sys_enter_getuid/on=calls/",
        "-e", "syscalls:sys_enter_getgid/off=calls/", "--user-regs", "--timestamp-boundary",
        lab.stress, "windows", "-n", 100)
    assert summary["events"][0]["recorded"] == 300
    assert sum("ABI:2" in row for row in viewers.script(lab.data, "uregs")) == summary["recorded"]
    check_boundary(lab.data)


def check_boundary(path):
    header = viewers.perf("report", "--header-only", path=path)
    times = sorted(float(row.strip(" :")) for row in
                   viewers.perf("script", "-F", "time", path=path).splitlines())
    assert [float(time) for time in re.findall(r"time of \w+ sample : (\S+)", header)] == [
        times[0], times[-1]]


@pytest.mark.parametrize("flags", [[], ["-z"], ["--overwrite"], ["--switch-output=100K"]])
def test_a_file_gets_its_time_in_its_name_and_header(lab, flags):
    summary = lab.record("-N", *FAULTS, "--timestamp-filename", "--timestamp-boundary", *flags,
                         lab.stress, "faults", "-n", 5000, "-t", 2)
    files = sorted(lab.dir.glob("perf.data*"))
    assert [file.name for file in files] == summary["files"]
    assert all(re.fullmatch(r"perf\.data\.\d{16}", file.name) for file in files)
    assert viewers.functions(files[0], quiet=False)
    check_boundary(files[0])


@pytest.mark.parametrize("kinds, has_name, has_maps", [
    ("no", False, False), ("task", True, False), (" MMAP,", True, True)])
def test_synth_chooses_what_is_described(lab, kinds, has_name, has_maps):
    target = lab.gated("syscalls", "-n", 1)
    lab.start("-N", "-e", "cs", "-p", target.pid, "--synth", kinds).interrupt()
    rows = viewers.perf("script", "--show-task-events", "--show-mmap-events", path=lab.data)
    assert ("PERF_RECORD_COMM" in rows, "libc.so" in rows) == (has_name, has_maps)


def test_an_unbuffered_stream_has_each_sample_before_the_next_is_made(lab):
    target = lab.spawn("/usr/bin/python3", "-ISuc", "import os\nprint('ready')\n"
                       "while os.read(0, 1): os.getppid()")
    target.expect("ready")
    recorder = lab.start("-N", "--no-buffering", "-e", EVENT, "-p", target.pid)
    for _ in range(20):
        size = lab.data.stat().st_size
        target.tell()
        wait_for(lambda size=size: lab.data.stat().st_size > size, "the sample")
    target.stdin.close()
    assert recorder.finish()["recorded"] == viewers.distinct(lab.data) == 20


def test_ranges_of_delay_leave_a_pause_between_them(lab):
    lab.record("-N", "-C", CPUS[0], "-e", "cpu-clock", "-F", 200, "-D", "0-200, 900-60000",
               "--duration", "1.3s")
    times = sorted(float(row.strip(" :")) for row in viewers.script(lab.data, "time", quiet=False))
    assert max(after - before for before, after in itertools.pairwise(times)) > 0.2


def test_a_dry_run_starts_nothing(lab):
    lab.run(lab.collect, "record", "--dry-run", "--per-thread", "--pfm-events", "cs",
            "touch", "ran")
    assert os.listdir(lab.dir) == []


def test_an_ordinary_user_is_told_what_is_off_limits(user):
    assert "perf_event_paranoid" in user.run(user.collect, "record", "--phys-data", "true",
                                             status=125)[1]
    notes = user.record("-I", "--code-page-size", "--kernel-callchains", "true")["notes"]
    assert any("leaves the call graphs" in note for note in notes)


@pytest.mark.parametrize("words, message", [
    ("--user-regs=ax,zz", "cannot record a register"),
    ("--user-callchains --kernel-callchains", "leave no frames"),
    ("--kernel-callchains --call-graph dwarf", "all that DWARF or LBR would add"),
    ("--strict-freq -F 1000000000", "above the kernel's limit"),
    ("--dry-run -e cpu-clok", "did you mean 'cpu-clock'"),
    ("--timestamp-filename -o /dev/null", "a pipe or device has no name"),
    ("--synth maps", "'maps' is no kind of record"),
    ("-D 30-40,10-20", "must be in order"),
    ("--no-buffering --overwrite", "keeps its samples until a dump"),
    ("-s --overwrite", "keeps only samples"),
    ("--tail-synthesize", "needs --overwrite"),
    ("-s -e cs/name=a/ -e faults/on=a/", "`collect stat` counts toggled events")])
def test_a_contradiction_is_refused(lab, words, message):
    assert message in lab.run(lab.collect, "record", *words.split(), "true", status=2)[1]
    assert os.listdir(lab.dir) == []
