"""perf's event syntax and flags give perf's attrs, and probes count exactly."""

import json
import signal

import pytest

import viewers
from harness import CPUS, EVENT, wait_for

SWITCH = "sched:sched_switch"
CASES = [
    "", "-g", "-e cycles", "-e cpu-clock", "-e task-clock:u", "-e cpu-clock:k", "-e cs:uk",
    "-e cs:h", "-e cs:G", "-e cs:H", "-e cs:I", "-e cs:D", "-e cs:e", "-e cs:pp", "-e cs:P",
    "-e faults,minor-faults,major-faults", "-e migrations -e alignment-faults",
    "-e faults/period=10/", "-e faults/freq=10/ -c 5", "-e faults/name=pf/",
    "-e faults/period=3/u", "-e cs/call-graph=fp/,faults", "-e cs/call-graph=no/,faults -g",
    "-e cs/call-graph=dwarf,stack-size=1024/", "-e cs/no-inherit/", "-e cs/max-stack=5/",
    "-e software/config=2/k", "-e {cpu-clock,faults}", "-e {cpu-clock,faults}:u",
    "-e {cpu-clock:k,faults}:u", "-e {cpu-clock,faults}:S", "-e both{cs,faults},task-clock",
    f"-e {{cs,{SWITCH}}}:S", f"-e {SWITCH}", f"-e {SWITCH} -F 100", f"-e {SWITCH} -c 10",
    f"-e {SWITCH}:k", "-e sched:sched_wak*", f"-e cs,{SWITCH}",
    f"-e {SWITCH} --filter prev_pid==1", f"-e {SWITCH} --exclude-perf",
    "-e mem:0x1000", "-e mem:0x1000:w", "-e mem:0x1000/8:rw", "-e mem:0x1000:x", "-e mem:4096:w:u",
    "-F 999", "-c 100000", "-c 100000 -P", "--no-period", "-d", "-T", "-R", "-i", "--sample-cpu",
    "-k monotonic", "-k boottime", "--all-user", "--all-kernel", "--per-thread", "-D 1",
    "--call-graph fp,20", "--call-graph dwarf", "--call-graph dwarf,4096 -g", "--switch-events",
    "--namespaces", "--overwrite", "-e major-faults -a", "-e major-faults -C 0", "-m 64K -z",
    "--event=cs --count=7 --data --raw-samples --no-inherit",
]
# docs/perf-compatibility.md explains each difference that these allow.
PROCESS_BITS = {"mmap", "mmap2", "mmap_data", "comm", "comm_exec", "task", "ksymbol", "bpf_event",
                "namespaces", "context_switch"}
ALWAYS = {"IDENTIFIER", "ID", "TIME"}


def comparable(events, case):
    process_bits = {bit for _, attr in events for bit in attr if bit in PROCESS_BITS}
    any_cpu = any("CPU" in attr["sample_type"] for _, attr in events)
    result = []
    for name, attr in events:
        if name.startswith("dummy:"):
            continue
        fields = set(attr["sample_type"].split("|")) - ALWAYS | ({"CPU"} if any_cpu else set())
        if case == f"-e {SWITCH} -c 10":
            fields -= {"PERIOD"}
        # A file stores the smallest attr that holds its fields.
        attr = {key: value for key, value in attr.items() if key not in PROCESS_BITS | {"size"}}
        if case in (f"-e {{cs,{SWITCH}}}:S", "--switch-events"):
            fields |= {"CPU"}
        # perf respells the names of breakpoints and of its default event.
        respelt = name.startswith("mem:") or "-e" not in case.split()
        result.append((name.split(":")[0] if respelt else name, {**attr, "sample_type": fields}))
    return result, process_bits


@pytest.mark.plain_build
@pytest.mark.parametrize("case", CASES)
def test_attrs_are_perfs(lab, case):
    lab.record(*case.split(), "--no-bpf-event", "true")
    # collect's default clock is the monotonic one.
    clock = [] if case.startswith("-k") else ["-k", "monotonic"]
    lab.run("unshare", "-m", "perf", "record", "-B", "-N", "--no-bpf-event", "--synth=no",
            *clock, "-o", "theirs.data", *case.split(), "true")
    ours, our_bits = comparable(viewers.attrs(lab.data), case)
    theirs, their_bits = comparable(viewers.attrs(lab.dir / "theirs.data"), case)
    assert ours == theirs
    assert our_bits == their_bits - {"ksymbol"}


def test_a_filter_applies_to_the_event_before_it(lab):
    script = "import os\nfor n in range(1, 11): os.write(1, b'x' * n)"
    summary = lab.record("-e", "syscalls:sys_enter_write", "--filter", "count > 3",
                         "--filter", "count < 9", "-e", "syscalls:sys_exit_write",
                         "/usr/bin/python3", "-c", script)
    assert [event["recorded"] for event in summary["events"]] == [5, 10]


def test_group_reads_add_up_over_threads(lab):
    workload = lab.gated("syscalls", "-n", 4000, "-t", 4)
    recorder = lab.start("-e", f"{{{EVENT},syscalls:sys_exit_getppid}}:S", "-p", workload.pid)
    workload.tell()
    assert recorder.finish()["recorded"] == 4000
    rows = [row.split() for row in viewers.script(lab.data, "period,event")]
    assert sum(int(period) for period, name in rows if name == EVENT + ":") == 4000
    assert {period for period, _ in rows} == {"1"}


def test_a_breakpoint_counts_calls(lab):
    workload = lab.gated("calls", "-n", 300, "-t", 3)
    base = int(open(f"/proc/{workload.pid}/maps").read().split("-")[0], 16)
    [symbol] = [row for row in lab.run("nm", lab.stress)[0].splitlines()
                if row.endswith(" stress_probe_target")]
    recorder = lab.start("-e", f"mem:{base + int(symbol.split()[0], 16):#x}:x", "-p", workload.pid)
    workload.tell()
    assert recorder.finish()["recorded"] == 600


def test_switches_and_namespaces_are_recorded(lab):
    workload = lab.gated("stagger", "-t", 4, "-n", 4, "--ms", 20)
    recorder = lab.start("--switch-events", "--namespaces", "-p", workload.pid)
    workload.tell()
    recorder.finish()
    records = viewers.record_counts(lab.data)
    assert records["NAMESPACES"] == 5 and records["SWITCH"] >= 8


def test_switch_records_name_their_cpu(lab):
    lab.record("--switch-events", "taskset", "-c", CPUS[-1], "sleep", 0.05)
    rows = viewers.script(lab.data, "comm,cpu", "--show-switch-events")
    switches = [row.split()[:2] for row in rows if "SWITCH" in row and "sleep" in row]
    assert switches and all(words == ["sleep", f"[{CPUS[-1]:03}]"] for words in switches)


def test_perf_sched_timehist_shows_the_stacks(lab):
    lab.record("-g", "-e", SWITCH, "sh", "-c", "sleep 0.01; sleep 0.01")
    assert "nanosleep <- " in viewers.perf("sched", "timehist", path=lab.data)


def test_timer_periods_that_were_never_sampled_are_not_called_lost(lab):
    """At 100 kHz some kernels miss periods, and count them with the samples that a ring drops."""
    recorder = lab.launch("-e", "cpu-clock", "-c", 10_000, "-g", "-m", "32M", lab.stress, "faults",
                          "-n", 10_000)
    summary = recorder.finish()
    assert not summary["rings_were_full"] and summary["lost"] == 0
    missed = summary["missed_periods"]
    assert (f"{missed:,} missed periods" in recorder.messages) == (missed > 0)
    assert viewers.lost_samples(lab.data, "cpu-clock") == missed
    [event] = json.loads(lab.run(lab.collect, "info", "--json", lab.data)[0])["events"][:1]
    assert (event["lost"], event["missed_periods"]) == (0, missed)
    for reader in ("script", "report"):
        warnings = lab.run(lab.collect, reader, lab.data)[1]
        assert (f"{missed:,} missed periods" in warnings) == (missed > 0) and "lost" not in warnings


def test_an_event_list_is_read_as_people_type_it(lab):
    summary = lab.record("-e", " Page-Faults , {cs , minor-faults/ period = 5 , /,} ,\r\n",
                         "-C", f"{CPUS[0]},", "true")
    assert len(summary["events"]) == 3
    assert [(attr["config"], attr["sample_period"]) for _, attr in viewers.attrs(lab.data)[:3]] \
        == [("0x2", "4000"), ("0x3", "4000"), ("0x5", "5")]


def probes(lab):
    script = "mount -t tracefs none /mnt && cat /mnt/uprobe_events"
    return lab.run("unshare", "-m", "sh", "-c", script)[0]


@pytest.mark.parametrize("target", [[], ["-a"]], ids=["command", "all-cpus"])
def test_uprobes_count_calls_in_threads_and_children(lab, target):
    binary = lab.dir / "with space"
    binary.write_bytes(lab.stress.read_bytes())
    binary.chmod(0o755)
    place = "./with space:stress_probe_target"
    recorder = lab.launch("-e", f"uprobe:{place},uretprobe:{place}/name=back/", *target,
                          binary, "calls", "-n", 3000, "-t", 6)
    recorder.finish()
    assert viewers.count_by(lab.data, "event") == {f"uprobe:{place}:": 6000, "back:": 6000}
    assert f"collect_{recorder.pid}_" not in probes(lab)


def test_a_killed_runs_probe_is_swept_by_the_next(lab):
    probe = f"uprobe:{lab.stress}:stress_probe_target"
    killed = lab.start("-e", probe, "-p", lab.gated("calls").pid)
    killed.send_signal(signal.SIGKILL)
    killed.wait()
    assert f"collect_{killed.pid}_" in probes(lab)
    wait_for(lambda: lab.record("-e", probe, "true") and f"_{killed.pid}_" not in probes(lab),
             "the sweep")


def test_a_misspelt_symbol_is_corrected(lab):
    _, error = lab.run(lab.collect, "record", "-e", f"uprobe:{lab.stress}:stress_probe_targt",
                       "true", status=2)
    assert "did you mean 'stress_probe_target'" in error
